"""Several machines, and remotes for them: a path, or git's own HTTP backend on loopback."""

import base64
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gitmem.sync import cloning
from gitmem.sync.syncing import Sync
from support.world import World, git


def bare(folder):
    git(folder.parent, "init", "-q", "--bare", "-b", "main", folder.name)
    return folder


def sync(world, **options):
    return Sync(world["owner"].memory).run(**options)


def first_machine(world, remote):
    world["owner"].status()
    Sync(world["owner"].memory).set_remote(str(remote))
    sync(world)
    return world


def another_machine(world, remote, name):
    other = world.enter_context(World(world.root.with_name(name)))
    cloning.clone(other["owner"].memory, str(remote), interactive=False)
    return other


def heads(folder):
    return git(folder, "for-each-ref", "refs/heads")


class HttpRemote(ThreadingHTTPServer):
    """`trouble` is None, "cut" (drop a push half way) or "hang"."""

    def __init__(self, world, repository, password=None):
        super().__init__(("127.0.0.1", 0), _Backend)
        self.repository, self.password, self.trouble = repository, password, None
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/{repository.name}"
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()
        for ending in (self.server_close, self.shutdown, self.released.set):
            world.callback(ending)

    def handle_error(self, *_):
        pass


class _Backend(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        if server.trouble == "hang":
            server.released.wait(60)
            return
        given = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
        if server.password and given != f"me:{server.password}":
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()
            return
        path, _, query = self.path.partition("?")
        length = int(self.headers.get("Content-Length", 0))
        cut = server.trouble == "cut" and path.endswith("receive-pack") and length > 100
        body = self.rfile.read(length * 2 // 3 if cut else length)
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(server.repository.parent),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        answer = subprocess.run(["git", "http-backend"], input=body, capture_output=True, env=variables).stdout
        if not cut:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer)

    do_POST = do_GET
