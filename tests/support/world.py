"""A workspace in a temporary folder, and agents that reach it in this process."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from gitmem import operations
from gitmem.base.errors import GitmemError
from gitmem.base.refusals import failure
from gitmem.base.text import to_json
from gitmem.base.times import utc_now
from gitmem.memory.memory import Memory
from gitmem.rules.access import Caller
from gitmem.rules.store_places import find_places
from gitmem.store import upkeep
from gitmem.store.store import Store
from support import forked

GITMEM = str(Path(sys.executable).with_name("gitmem"))
PERSON = ("-c", "user.name=A Person", "-c", "user.email=person@example.com")


class Refused(Exception):
    def __init__(self, result):
        super().__init__(result)
        self.code, self.message, self.hint = (result["error"][key] for key in ("code", "message", "hint"))


@contextmanager
def refused(code, *words):
    with pytest.raises(Refused) as caught:
        yield caught
    error = caught.value
    assert error.code == code, error
    assert error.hint
    for word in words:
        assert word in f"{error.message} {error.hint}"


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", *PERSON, *arguments], cwd=folder, capture_output=True)
    assert not check or done.returncode == 0, done.stderr.decode()
    return done.stdout.decode() if check else done


def fake_token(seed="a"):
    """Built here, so that no file holds something that looks like a credential."""
    return "ghp" + "_" + (seed + "B3dE6gH9jK2mN5pQ8sT1vW4yZ7aC0eF3hJ6k")[:36]


class Agent:
    """Subclasses say how a call travels."""

    def send(self, tool, arguments):
        raise NotImplementedError

    def call(self, tool, **arguments):
        result = self.send(tool, arguments)
        assert len(to_json(result)) <= 12_000
        if "error" in result:
            raise Refused(result)
        return result

    def add(self, content, key=None, **metadata):
        return self.call("memory_append", content=content, key=key, metadata=metadata or None)

    def get(self, path, **arguments):
        return self.call("memory_get", path=path, **arguments)

    def text(self, path):
        return self.get(path)["text"]

    def search(self, query=None, **arguments):
        return self.call("memory_search", query=query, **arguments)["results"]

    def snippets(self, query=None, **arguments):
        return [hit["snippet"] for hit in self.search(query, **arguments)]

    def paths(self, **arguments):
        return [file["path"] for file in self.everything("memory_list", "files", **arguments)]

    def update(self, target, content=None, **arguments):
        return self.call("memory_update", target=target, content=content, **arguments)

    def propose(self, content=None, target="MEMORY.md", rationale="It is lasting.", **arguments):
        return self.call("memory_propose_update", target=target, content=content, rationale=rationale, **arguments)[
            "id"
        ]

    def review(self, proposal, action, **arguments):
        return self.call("memory_review", id=proposal, action=action, **arguments)

    def accept(self, proposal, **arguments):
        return self.review(proposal, "accept", **arguments)

    def proposal(self, proposal):
        return self.call("memory_proposals", id=proposal)["proposals"][0]

    def proposals(self, status="open"):
        return self.everything("memory_proposals", "proposals", status=status)

    def status(self):
        return self.call("memory_status")

    def warnings(self):
        return "\n".join(self.status()["warnings"])

    def everything(self, tool, field, **arguments):
        page = self.call(tool, **arguments)
        items = page[field]
        while page["nextCursor"]:
            page = self.call(tool, cursor=page["nextCursor"], **arguments)
            items += page[field]
        return items


class InProcess(Agent):
    def __init__(self, memory, caller):
        self.memory = memory
        self.caller = caller

    def send(self, tool, arguments):
        try:
            return json.loads(to_json(operations.call_tool(self.memory, self.caller, tool, arguments)))
        except GitmemError as error:
            return failure(error)


class World(ExitStack):
    def __init__(self, root, **variables):
        super().__init__()
        self.root = root
        self.variables = {"MCP_MEMORY_ROOT": str(root)} | {k: str(v) for k, v in variables.items()}
        self.now = None
        self._agents = {}

    @property
    def places(self):
        return find_places(self.variables)

    @property
    def store(self):
        return self.places.store

    def memory(self):
        """As a new process would open it."""
        memory = Memory(self.places, lambda: self.now or utc_now())
        self.callback(memory.close)
        return memory

    def fresh(self, client, pinned=True):
        return InProcess(self.memory(), Caller.named(client, pinned=pinned))

    def at(self, folder, client):
        """An agent that works in a folder, and finds its project there."""
        return InProcess(self.memory(), Caller(client, pinned=True, folder=folder))

    def repository(self, name, origin=None):
        """One of the user's own, beside the memory."""
        folder = self.root.parent / name
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "-q")
        git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
        if origin:
            git(folder, "remote", "add", "origin", origin)
        return folder

    def within(self, project, client):
        return InProcess(self.memory(), Caller(client, pinned=True, project=project))

    def __getitem__(self, client):
        if client not in self._agents:
            self._agents[client] = self.fresh(client)
        return self._agents[client]

    def environment(self, client=None, **more):
        return os.environ | self.variables | ({"MCP_MEMORY_CLIENT_ID": client} if client else {}) | more

    def cli(self, *arguments, who="owner", stdin=b"", code=0, cwd=None, cold=False, **variables):
        """`cold` starts the installed program itself, imports and all."""
        command = [GITMEM, *(["--as", who] if who else []), *map(str, arguments)]
        given = stdin.encode() if isinstance(stdin, str) else stdin
        environment, folder = self.environment(**variables), cwd or os.environ["HOME"]
        if cold:
            done = subprocess.run(command, input=given, capture_output=True, env=environment, cwd=folder, timeout=120)
        else:
            done = forked.run(command, given, environment, folder, timeout=120)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def cli_json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def git(self, *arguments):
        return git(self.store, *arguments)

    def configure(self, **settings):
        self.places.config.parent.mkdir(parents=True, exist_ok=True)
        self.places.config.write_text(json.dumps(settings, indent=1))

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def read(self, path="MEMORY.md"):
        return (self.root / path).read_bytes().decode()

    def all_objects(self):
        return subprocess.run(
            ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=self.store, capture_output=True, check=True
        ).stdout

    def check_sound(self):
        upkeep.check_objects(Store(self.store), strict=True)
