"""The store against a simple model, under any order of operations."""

import os
import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support.world import World, git

from gitmem.store import upkeep
from gitmem.store.store import Store

CLIENTS = ["claude", "openclaw", "external:bot"]


class MemoryModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.world = World(Path(self.folder.name))
        self.world.write("MEMORY.md", "# Memory\n")
        self.notes, self.waiting, self.facts, self.count = {}, {}, [], 0
        self.copies, self.merges, self.typed = [], {}, set()
        self.world["owner"].status()
        git(self.world.root, "init", "-q")
        self.commit_the_workspace()

    def teardown(self):
        self.world.close()
        self.folder.cleanup()

    def new(self, word):
        self.count += 1
        return f"{word} {self.count}"

    @rule(client=st.sampled_from(CLIENTS), private=st.booleans())
    def append(self, client, private):
        content = self.new("note")
        note = self.world[client].add(content, visibility="private" if private else "shared")
        self.notes[note["id"]] = client, private, content

    @precondition(lambda self: self.notes)
    @rule(pick=st.integers(0, 99), delete=st.booleans())
    def change_a_note(self, pick, delete):
        note = list(self.notes)[pick % len(self.notes)]
        client, private, _ = self.notes.pop(note)
        if delete:
            self.world[client].update(note, mode="delete")
        else:
            self.notes[note] = client, private, self.new("note")
            self.world[client].update(note, self.notes[note][2], mode="rewrite")

    @rule()
    def propose(self):
        fact = self.new("- fact")
        self.waiting[self.world["claude"].propose(fact)] = fact

    @precondition(lambda self: self.waiting)
    @rule(pick=st.integers(0, 99), action=st.sampled_from(["accept", "reject"]))
    def decide(self, pick, action):
        proposal = list(self.waiting)[pick % len(self.waiting)]
        done, fact = self.world["openclaw"].review(proposal, action), self.waiting.pop(proposal)
        if action == "accept":
            self.facts.append(fact)
            self.merges[fact] = done["commit"]

    @precondition(lambda self: self.facts)
    @rule(pick=st.integers(0, 99))
    def remove_a_fact(self, pick):
        fact = self.facts.pop(pick % len(self.facts))
        if fact in self.merges:
            self.world["openclaw"].call("memory_revert", commit=self.merges[fact])
        else:
            self.world["openclaw"].update("MEMORY.md", "", mode="replace", old=f"{fact}\n")

    @rule()
    def commit_the_workspace(self):
        git(self.world.root, "add", "-A")
        git(self.world.root, "commit", "-q", "--allow-empty", "-m", "Mine")
        self.copies.append({path: (path.read_bytes(), path.stat()) for path in self.world.root.rglob("*.md")})

    @rule(how=st.sampled_from(["stash -u", "reset --hard", "clean -fd", "restore", "empty"]), pick=st.integers(0, 99))
    def bring_back_old_files(self, how, pick):
        if how in ("restore", "empty"):
            for path, (data, status) in self.copies[pick % len(self.copies)].items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data if how == "restore" else b"")
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        else:
            git(self.world.root, *how.split())
        owner = self.world["owner"]
        owner.status()
        offers = [each for each in owner.proposals() if each["client"] == "disk"]
        assert offers or set(self.facts_on_main()) <= set(self.facts), "a removed line has returned unannounced"
        # The owner takes back what a save did, and turns down an old copy.
        for offer in offers:
            owner.review(offer["id"], "accept" if offer["rationale"].startswith("A save") else "reject")
        if how == "restore":  # to put back what only the person has changed since is their own affair
            assert set(self.facts) - set(self.facts_on_main()) <= self.typed
            self.facts = [fact for fact in self.facts if fact in self.facts_on_main()]

    def facts_on_main(self):
        return [line for line in self.world.git("show", "main:MEMORY.md").split("\n") if line.startswith("-")]

    @rule()
    def edit_on_disk(self):
        self.facts.append(self.new("- fact"))
        self.typed.add(self.facts[-1])
        self.world.write("MEMORY.md", self.world.read() + self.facts[-1] + "\n")

    @rule(what=st.sampled_from(["index", "pack"]))
    def behind_its_back(self, what):
        if what == "index":
            (self.world.store / "cache/index.db").unlink()
        else:
            upkeep.tidy(Store(self.world.store))

    @invariant()
    def agrees_with_the_model(self):
        assert self.world["claude"].text("MEMORY.md") == self.world.read()
        assert self.facts_on_main() == self.facts
        assert {each["id"] for each in self.world["openclaw"].proposals()} == set(self.waiting)
        for reader in CLIENTS:
            visible = {
                note: content
                for note, (client, private, content) in self.notes.items()
                if client == reader or not (private or reader.startswith("external"))
            }
            assert {hit["id"]: hit["snippet"] for hit in self.world[reader].search("note", maxResults=99)} == visible


MemoryModel.TestCase.settings = settings(max_examples=int(os.environ.get("GITMEM_SEEDS", "12")), stateful_step_count=30)
TestMemoryModel = MemoryModel.TestCase
