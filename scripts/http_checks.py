"""The HTTP server under outside tools, all on loopback: .venv/bin/python scripts/http_checks.py [NAME...]

`proxy` needs nginx and openssl on the PATH; `conformance` nginx and @modelcontextprotocol/conformance; `schema`
schemathesis. `load` needs nothing.
"""

import http.client
import json
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import harness

from gitmem.base.shipped import shipped_text

SCENARIOS = ("server-initialize", "ping", "tools-list", "dns-rebinding-protection")


def load(root: Path, port: int, clients: int = 32, seconds: int = 60) -> str:
    tokens = [harness.token(root, name) for name in ("claude", "codex", "openclaw", "external:bot")]
    end = time.monotonic() + seconds

    def work(number: int) -> tuple[list[str], list[float]]:
        client = harness.HttpClient(port, tokens[number % 4], rest=number % 8 < 4)
        written, times = [], []
        while (began := time.monotonic()) < end:
            word = f"w{number}x{len(written)}"
            written.append(client.call("memory_append", content=f"A note with {word} in it")["id"])
            assert client.call("memory_search", query=word)["results"][0]["id"] == written[-1]
            assert word in client.call("memory_get", path=written[-1])["text"]
            times.append((time.monotonic() - began) / 3)
        return written, times

    with ThreadPoolExecutor(clients) as threads:
        done = list(threads.map(work, range(clients)))
    written = sorted(each for ids, _ in done for each in ids)
    assert sorted(json.loads(line)["id"] for line in harness.gitmem(root, "export").splitlines()) == written
    harness.gitmem(root, "doctor")
    typical = statistics.median(each for _, times in done for each in times)
    kept = f"{len(written)} writes kept; {typical * 1000:.0f} ms a call"
    return f"{clients} clients, {seconds} s: {3 * len(written)} calls, no error, {kept}"


@contextmanager
def nginx(folder: Path, site: str) -> Iterator[int]:
    """`site` has PORT where the port to listen on goes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    temporary = "".join(f"{kind}_temp_path {folder}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; pid {folder}/pid; error_log {folder}/error.log;"
    main += f"events {{}} http {{ {temporary} access_log off;\n"
    (folder / "nginx.conf").write_text(main + site.replace("PORT", f"127.0.0.1:{port}") + "}")
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            while not (folder / "pid").exists():
                assert process.poll() is None
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


def proxy(root: Path, port: int) -> str:
    """config/deploy/nginx.conf, with only its ports and paths changed."""
    name, secret = "memory.example.com", harness.token(root, "owner")
    keys = ["-keyout", root / "privkey.pem", "-out", root / "fullchain.pem", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}", *keys],
        capture_output=True,
        check=True,
    )
    site = shipped_text("config/deploy/nginx.conf").replace("listen 443", "listen PORT").replace(":8765", f":{port}")
    with nginx(root, site.replace("/etc/ssl/gitmem", str(root)).replace("/var/log/nginx", str(root))) as public:

        def ask(method: str, path: str, body: str | None = None, **headers: str) -> http.client.HTTPResponse:
            trust = ssl.create_default_context(cafile=root / "fullchain.pem")
            connection = http.client.HTTPSConnection("127.0.0.1", public, context=trust)
            connection.request(method, path, body, {"Host": name, "Origin": f"https://{name}", **headers})
            return connection.getresponse()

        assert ask("GET", "/healthz").status == 403
        harness.gitmem(root, "config", "allowedHosts", json.dumps([name]))
        bearer = {
            "Authorization": f"Bearer {secret}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        assert ask("GET", "/api/v1/status").status == 401
        assert ask("POST", "/api/v1/notes", json.dumps({"content": "heron " * 170_000}), **bearer).status == 201
        assert b"heron" in ask("GET", "/api/v1/search?query=heron", **bearer).read()
        assert (
            b"memory_search" in ask("POST", "/mcp", '{"jsonrpc":"2.0","id":1,"method":"tools/list"}', **bearer).read()
        )
        form = {"Cookie": "gitmem-signin=a", "Content-Type": "application/x-www-form-urlencoded"}
        signed_in = ask("POST", "/signin", f"csrf=a&token={secret}", **form)
        cookie = signed_in.headers["Set-Cookie"]
        assert signed_in.status == 303 and "Secure" in cookie
        assert ask("GET", "/proposals", Cookie=cookie.partition(";")[0]).status == 200
        # Over the limit on a body, which nginx reports in its error log.
        assert ask("POST", "/signin?code=heron", None, **{"Content-Length": str(1 << 30)}).status == 413
    assert "413" in (root / "gitmem.log").read_text()
    assert not [log for log in root.glob("*.log") if "heron" in log.read_text()]
    return "REST, MCP and signing in work through nginx with TLS, and its logs hold no URL"


def conformance(root: Path, port: int) -> str:
    """The suite cannot send a token, so a proxy adds one and passes all else on."""
    headers = (
        f'proxy_set_header Host $http_host; proxy_set_header Authorization "Bearer {harness.token(root, "claude")}";'
    )
    site = (
        f"server {{ listen PORT; location / {{ proxy_pass http://127.0.0.1:{port}; proxy_buffering off; {headers} }} }}"
    )
    with nginx(root, site) as public:
        for scenario in SCENARIOS:
            command = ["conformance", "server", "--url", f"http://127.0.0.1:{public}/mcp", "--scenario", scenario]
            done = subprocess.run(command, capture_output=True, text=True, cwd=root, check=False)
            assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout
    return f"passed {', '.join(SCENARIOS)}"


def schema(root: Path, port: int) -> str:
    harness.gitmem(root, "add", "A note #tag")
    harness.gitmem(root, "wiki", "update", "page", "Text", "--claim", "A claim")
    harness.gitmem(root, "propose", "MEMORY.md", "- A fact.", "-m", "Why not.")
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
    )
    options = [
        "--checks",
        checks,
        "--max-examples",
        "100",
        "--suppress-health-check=filter_too_much",
        "--seed",
        "1",
        "-H",
        f"Authorization: Bearer {harness.token(root, 'owner')}",
    ]
    done = subprocess.run(
        ["schemathesis", "run", f"http://127.0.0.1:{port}/api/v1/openapi.json", *options],
        capture_output=True,
        text=True,
        cwd=root,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-8000:]
    return next(line.strip() for line in done.stdout.splitlines() if " generated, " in line)


if __name__ == "__main__":
    for check in sys.argv[1:] or ("proxy", "conformance", "schema", "load"):
        with (
            tempfile.TemporaryDirectory(prefix="gitmem-http-", ignore_cleanup_errors=True) as folder,
            harness.serve_http(Path(folder)) as (listening, _),
        ):
            print(f"{check}: {globals()[check](Path(folder), listening)}", flush=True)
