"""The store against a simple model, under any order of operations."""

import tempfile
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from support import World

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
        self.world["openclaw"].review(proposal, action)
        self.facts += [self.waiting.pop(proposal)][: action == "accept"]

    @rule()
    def edit_on_disk(self):
        self.facts.append(self.new("- fact"))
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
        assert [line for line in self.world.read().split("\n") if line.startswith("-")] == self.facts
        assert {each["id"] for each in self.world["openclaw"].proposals()} == set(self.waiting)
        for reader in CLIENTS:
            visible = {
                note: content
                for note, (client, private, content) in self.notes.items()
                if client == reader or not (private or reader.startswith("external"))
            }
            assert {hit["id"]: hit["snippet"] for hit in self.world[reader].search("note", maxResults=99)} == visible


MemoryModel.TestCase.settings = settings(max_examples=12, stateful_step_count=25)
TestMemoryModel = MemoryModel.TestCase
