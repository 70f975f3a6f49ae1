"""A real HTTP server on a world, and agents that reach it."""

import subprocess

import httpx2
from harness import rest_route
from mcp.client.streamable_http import streamable_http_client

from gitmem.admin.tokens import Tokens
from gitmem.base.times import utc_now
from gitmem.rules.access import SCOPES
from support.interfaces import OverMcp
from support.world import GITMEM, Agent


class HttpServer:
    def __init__(self, world, *options):
        self.world = world
        self.log = world.root.with_name("server.log")
        process = subprocess.Popen(
            [GITMEM, "serve", *(options or ("--http", "--port", "0"))], stderr=subprocess.PIPE, env=world.environment()
        )
        world.enter_context(process)
        self.first_line = process.stderr.readline().decode()
        self.url = self.first_line.rpartition(" on ")[2].strip()
        copier = subprocess.Popen(["cat"], stdin=process.stderr, stdout=world.enter_context(self.log.open("wb")))
        self._process = process
        for ending in (copier.wait, process.kill):
            world.callback(ending)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def token(self, client, scopes=SCOPES):
        return Tokens(self.world.store).create(client, scopes, utc_now(), None)[1]

    def client(self, token=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return self.world.enter_context(
            httpx2.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60, **options)
        )


def over_http_mcp(server, token, mode="auto"):
    client = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60)
    agent = OverMcp(server.world, streamable_http_client(f"{server.url}/mcp", http_client=client), mode)
    server.world.callback(agent.portal.call, client.aclose)
    return agent


class OverRest(Agent):
    def __init__(self, server, token):
        self.http = server.client(token)

    def send(self, tool, arguments):
        method, path, given = rest_route(tool, arguments)
        response = self.http.request(method, path, **{"params" if method == "GET" else "json": given})
        assert response.is_error == ("error" in response.json())
        return response.json()
