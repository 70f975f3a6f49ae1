"""What no single tool's time shows: the web page, and the commands for projects, tags and tidying."""

import http.client
from pathlib import Path
from urllib.parse import quote

import harness

from bench import stores
from bench.prose import Prose
from bench.timing import Times, peak_megabytes

_PROJECT = stores.project_of(1)


def pages(work: Path, prose: Prose) -> None:
    times = Times()
    for shape in stores.SIZES_AND_MODEL:
        root = stores.fresh_copy(work, shape, prose)
        with harness.serve_http(root) as (port, server):
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
            cookie = _signed_in(connection, harness.token(root, "owner"))
            for _ in range(7):
                search = f"/?query={quote(prose.question())}"
                for path in ("/", f"/?project={_PROJECT}", search, "/memory", "/wiki", "/history", "/tidy"):
                    times.of("A search" if path == search else path, shape, _get, connection, path, cookie)
            times.note("Peak memory, MB", shape, peak_megabytes(server))
    times.show("Milliseconds")


def _signed_in(connection: http.client.HTTPConnection, token: str) -> str:
    headers = {"Cookie": "gitmem-signin=a", "Content-Type": "application/x-www-form-urlencoded"}
    connection.request("POST", "/signin", f"csrf=a&token={token}", headers)
    with connection.getresponse() as response:
        response.read()
        return response.headers["Set-Cookie"].partition(";")[0]


def _get(connection: http.client.HTTPConnection, path: str, cookie: str) -> None:
    connection.request("GET", path, headers={"Cookie": cookie})
    with connection.getresponse() as response:
        assert response.read() and response.status == 200, (path, response.status)


def commands(work: Path, prose: Prose) -> None:
    times = Times()
    for shape in stores.SIZES_AND_MODEL:
        root = stores.fresh_copy(work, shape, prose)
        harness.gitmem(root, "add", prose.note(), "--tag", "old")
        for command in (
            "projects",
            "tags",
            "context",
            "tidy --json",
            f"tidy --json --project {_PROJECT}",
            f"history --project {_PROJECT}",
            "search --state superseded",
            f"add --handoff Unfinished. --project {_PROJECT}",
            "tags rename old new",
            f"projects rename {_PROJECT} acme/renamed",
        ):
            times.of(f"`{command}`", shape, harness.gitmem, root, *command.split())
        times.of("The search after that", shape, harness.gitmem, root, "search", prose.question())
    times.show("Milliseconds")
