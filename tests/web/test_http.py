import base64
import re
import socket
from datetime import timedelta

import httpx2
import pytest
from support.interfaces import Terminal, over_stdio
from support.serving import HttpServer, OverRest, over_http_mcp
from support.world import fake_token, refused

from gitmem import operations
from gitmem.admin.tokens import Tokens
from gitmem.base.times import utc_now


@pytest.fixture
def server(world):
    return HttpServer(world)


def test_a_token_is_shown_once_kept_hashed_named_in_commits_and_revoked_at_once(world, server, tmp_path):
    world.cli("token", "create", "claude", who="openclaw", code=1)
    world.cli("token", "create", "stranger", code=1)
    made = world.cli_json("token", "create", "claude")
    assert (made["scopes"], made["expires"][:10]) == (
        ["read", "write", "propose"],
        str((utc_now() + timedelta(days=90)).date()),
    )
    agent = OverRest(server, made["token"])
    agent.call("memory_append", content="A heron", client_id="openclaw")
    agent.search("heron")
    assert world.git("log", "-1", "--format=%an %(trailers:key=Token)", "ns/claude").split() == [
        "claude",
        "Token:",
        made["id"],
    ]
    assert world.cli_json("token", "list")["tokens"][0]["lastUsed"]
    with refused("secret"):
        agent.add(made["token"])
    world.cli("backup", tmp_path / "backup.tar")
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and made["token"].encode() in path.read_bytes()]
    assert (
        Tokens(world.store).all()[0].sha256.encode() not in (tmp_path / "backup.tar").read_bytes() + world.all_objects()
    )

    world.cli("token", "revoke", made["id"])
    assert agent.http.get("/api/v1/status").status_code == 401
    assert f"GET /api/v1/search 200 {made['id']}" in server.log.read_text()
    assert "heron" not in server.log.read_text()
    assert "signin" not in server.first_line + server.log.read_text()


def test_closed_by_default(world, server):
    expired = Tokens(world.store).create("claude", [], utc_now() - timedelta(days=2), utc_now() - timedelta(days=1))[1]
    routes = [re.sub(r"\{\w+\}", "x", each.route).replace(" ", " /api/v1") for each in operations.everything()]
    routes += [
        "POST /mcp",
        "GET /mcp",
        "GET /api/v1/openapi.json",
        "GET /",
        "GET /proposals",
        "GET /raw/MEMORY.md",
        "POST /notes",
        "GET /x",
    ]
    for token in (None, "gitmem_wrong", expired):
        client = server.client(token)
        assert {client.request(*route.split()).status_code for route in routes} == {401}
    assert server.client().get("/healthz").json() == {"status": "ok"}
    live = server.client(server.token("claude"))
    world.configure(allowedClients=["codex"])
    assert live.get("/api/v1/openapi.json").status_code == 403


def test_host_and_origin_are_checked_on_every_route(world, server):
    client = server.client(server.token("claude"))
    public = {"Host": "memory.example.com", "Origin": "https://memory.example.com"}
    strangers = [public, {"Host": "localhost.example.com"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}]
    for path in ("/healthz", "/signin", "/mcp", "/api/v1/status"):
        assert {client.post(path, headers=headers).status_code for headers in strangers} == {403}
    world.configure(allowedHosts=["Memory.example.com"])
    for headers in (public, {"Origin": public["Origin"]}, {"Origin": server.url}):
        assert client.get("/api/v1/status", headers=headers).status_code == 200


def test_a_body_is_refused_before_it_is_read(server):
    token = server.token("claude")
    for path, size in (("/mcp", 49 << 20), ("/api/v1/notes", 49 << 20), ("/signin", 5000)):
        with socket.create_connection(("127.0.0.1", httpx2.URL(server.url).port), timeout=20) as connection:
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
            head += f"Content-Length: {size}\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 413"
    assert server.client().post("/signin", content=iter([b"x" * 3000] * 2)).status_code == 413


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_scopes_only_narrow(world, server, mode):
    hidden = world["openclaw"].add("Hidden", visibility="private")
    proposal = world["codex"].propose("- A fact.")
    reader = over_http_mcp(server, server.token("openclaw", ["read"]), mode)
    assert {tool.name for tool in reader.tools()} == {each.name for each in operations.everything() if each.read_only}
    usual = over_http_mcp(server, server.token("openclaw", []), mode)
    assert usual.snippets() == []
    usual.review(proposal, "comment", comment="Fine.")
    for code, attempt in [
        ("forbidden", lambda: reader.add("x")),
        ("forbidden", lambda: usual.accept(proposal)),
        ("forbidden", lambda: usual.add("x", visibility="private")),
        ("not_found", lambda: usual.get(hidden["path"])),
        ("forbidden", lambda: OverRest(server, server.token("codex")).accept(proposal)),
        (
            "forbidden",
            lambda: OverRest(server, server.token("codex", ["write"])).call("wiki_update", slug="a", refresh=True),
        ),
    ]:
        with refused(code):
            attempt()
    assert OverRest(server, server.token("openclaw", ["read", "private"])).snippets() == ["Hidden"]


def test_config_narrows_the_tools(world, server):
    world.configure(tools=["memory_search", "memory_get"])
    token = server.token("claude")
    rest = OverRest(server, token)
    assert list(rest.http.get("/api/v1/openapi.json").json()["paths"]) == ["/api/v1/search", "/api/v1/files/{path}"]
    for agent in (over_http_mcp(server, token), over_stdio(world, "claude"), rest):
        assert agent is rest or len(agent.tools()) == 2
        with refused("forbidden", "does not offer"):
            agent.add("x")


def test_rest_has_fitting_statuses_and_a_document(world, server):
    http = server.client(server.token("claude"))
    document = http.get("/api/v1/openapi.json").json()
    assert {each["operationId"] for path in document["paths"].values() for each in path.values()} == set(
        operations.NAMES
    )
    created = http.post("/api/v1/notes", json={"content": "One", "key": "k"})
    answers = {
        201: created,
        200: http.get("/api/v1/search", params={"maxResults": "1"}),
        400: http.post("/api/v1/notes", content=rb'{"content": "\ud800"}'),
        403: http.patch("/api/v1/files/MEMORY.md", json={"content": "x"}),
        404: http.get("/api/v1/files/memory/none.md"),
        405: http.delete("/api/v1/status"),
        409: http.post("/api/v1/notes", json={"content": "Two", "key": "k"}),
        413: http.get("/api/v1/search", params={"query": "x" * 4001}),
        422: http.post("/api/v1/notes", json={"content": fake_token()}),
    }
    assert [response.status_code for response in answers.values()] == list(answers)
    assert all("error" in response.json() for status, response in answers.items() if status >= 400)

    page = b"<script>alert(1)</script>" * 1000
    body = {"name": "a.html", "data": base64.b64encode(page).decode()}
    path = http.post(f"/api/v1/notes/{created.json()['id']}/attachments", json=body).json()["path"]
    raw = http.get(f"/api/v1/files/{path}", headers={"Accept": "application/octet-stream"})
    assert (raw.content, raw.headers["content-type"]) == (page, "application/octet-stream")
    assert raw.headers["content-disposition"].startswith("attachment")


def test_a_unix_socket_is_for_its_owner_alone(world, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    server = HttpServer(world, "--socket", str(path))
    assert path.stat().st_mode & 0o777 == 0o600
    with httpx2.Client(transport=httpx2.HTTPTransport(uds=str(path)), base_url="http://localhost") as client:
        assert client.get("/api/v1/status").status_code == 401
        assert (
            client.get("/api/v1/status", headers={"Authorization": f"Bearer {server.token('codex')}"}).json()["client"]
            == "codex"
        )
    assert "cannot listen" in world.cli("serve", "--socket", path, code=1).stderr


def test_the_link_signs_in_once_and_forms_need_their_csrf_token(world):
    screen = Terminal(world, "serve", "--http", "--port", "0").expect("code=").expect("\n").screen
    link = re.search(r"http://\S+code=\S+", screen)[0]
    with httpx2.Client(base_url=link.partition("/signin")[0], follow_redirects=True, trust_env=False) as browser:
        page = browser.get(link)
        assert "script-src 'self'" in page.headers["content-security-policy"]
        assert "HttpOnly" in page.history[0].headers["set-cookie"]
        assert httpx2.get(link, trust_env=False).status_code == 401
        csrf = re.search(r'name="csrf" value="(.+?)"', page.text)[1]
        assert browser.post("/notes", data={"content": "Forged"}).status_code == 403
        assert browser.get("/api/v1/status").status_code == 401
        assert "Saved." in browser.post("/notes", data={"content": "One\r\nTwo", "csrf": csrf}).text
        assert world["owner"].snippets() == ["One\nTwo"]
        browser.post("/signout", data={"csrf": csrf})
        assert browser.get("/").status_code == 401
