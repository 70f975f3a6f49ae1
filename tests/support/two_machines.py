"""Random work by several clients, in several projects, on two machines; and what must hold after each step.

Nothing here models gitmem. It compares what each reader is shown before and after a step.
"""

import os
import random
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from gitmem.base.errors import GitmemError
from gitmem.importers import json_lines
from gitmem.importers.importing import Options, import_source
from gitmem.importers.records import Source
from gitmem.operations.notes.project_names import rename_project
from gitmem.operations.operation import invoke
from gitmem.rules.access import Caller
from support.machines import another_machine, bare, first_machine, sync
from support.world import InProcess, Refused, World, git

CLIENTS = ["claude", "codex", "openclaw", "owner", "external:bot"]
CURATORS = ("openclaw", "owner")
# Two of the projects have one name. `exp` is a worktree of the first, on a side branch.
ORIGINS = {"api": "git@one.example:acme/api", "twin": "git@two.example:acme/api", "shop": "git@one.example:acme/shop"}
PLACES = ["api", "exp", "twin", "shop", "home"]
MARKS = ("supersededBy", "closed", "gitBranch", "rejected", "retired", "pending", "outdated")
# Each action, and how often it comes.
ACTIONS = {
    "append": 4, "correct": 7, "link": 4, "unlink": 2, "hand_off": 3, "close": 2, "move": 1, "rename": 1,
    "propose": 2, "decide": 2, "delete": 2, "synchronise": 2, "export_and_import": 1,
}  # fmt: skip


class Note(NamedTuple):
    id: str
    writer: str
    is_private: bool
    is_handoff: bool


class Step(NamedTuple):
    """What an action did, as far as the rules need to know."""

    # The commit that undoes it, if one does.
    commit: str | None = None
    # The notes that it wrote or named. It is a private write if one of them is private.
    notes: tuple[Note, ...] = ()
    # The project that it was a write of, as a key of ORIGINS.
    project: str | None = None
    # It takes a note away, or gives it another reach. That may bring others' links to bear.
    rearranges: bool = False


class Machine:
    def __init__(self, world, folder):
        self.world, self.home = world, folder / "home"
        self.home.mkdir(parents=True)
        self.folders = {"home": self.home, "exp": folder / "exp"}
        for name, origin in ORIGINS.items():
            self.folders[name] = world.repository(f"{folder.name}/{name}", origin)
        git(self.folders["api"], "worktree", "add", "-q", "-b", "exp", self.folders["exp"])
        self.memory = world["owner"].memory

    def agent(self, client, place="home"):
        os.environ["HOME"] = str(self.home)
        return InProcess(self.memory, Caller(client, pinned=True, folder=self.folders[place]))

    def run(self, operation, *arguments, **named):
        return invoke(self.memory, self.agent("owner").caller, operation, *arguments, **named)

    def view(self, client, place):
        """By its text, each hit's project and marks. Every note and proposed line has the word `fact`."""
        hits = self.agent(client, place).everything("memory_search", "results", query="fact", maxResults=100)
        return {hit["snippet"]: {key: hit[key] for key in ("project", *MARKS) if key in hit} for hit in hits}


class Play:
    def __init__(self, machines, seed, readers, without):
        self.actions = {name: weight for name, weight in ACTIONS.items() if name not in without}
        self.machines, self.chance, self.readers = machines, random.Random(seed), readers
        self.notes, self.texts, self.links, self.proposals = [], {}, [], []
        self.has_retired = self.may_have_vindicated = False
        self.done, self.count, self.now = Counter(), 0, datetime.now(UTC)

    def step(self):
        chance = self.chance
        self.machine, self.client, self.place = (chance.choice(each) for each in (self.machines, CLIENTS, PLACES))
        self.machine = self.machines[0] if chance.random() < 0.5 else self.machine
        self.agent, [action] = (
            self.machine.agent(self.client, self.place),
            chance.choices([*self.actions], self.actions.values()),
        )
        # The second machine's clock is fast.
        self.now += timedelta(seconds=1)
        for at, machine in enumerate(self.machines):
            machine.world.now = self.now + timedelta(seconds=5 * at)
        readers = chance.sample([(client, place) for client in CLIENTS for place in PLACES], self.readers)
        before = {reader: self.machine.view(*reader) for reader in readers}
        self.told = f"{action} by {self.client} in {self.place}"
        try:
            step = getattr(self, action)()
        except (Refused, GitmemError) as refusal:
            assert refusal.code in ("forbidden", "invalid", "not_found", "conflict"), refusal
            self.check_same(before, "a refusal changed a view")
            return
        if step:
            self.done[action] += 1
            for reader in readers:
                self.check(step, reader, before[reader], self.machine.view(*reader))
            if step.commit and chance.random() < 0.3:
                self.machine.agent("owner").call("memory_revert", commit=step.commit)
                self.done["undo"] += 1
                self.check_same(before, "an undo did not give the view back")

    def check_same(self, views, fault):
        for reader, view in views.items():
            assert self.machine.view(*reader) == view, f"{fault}: {self.told}, read by {reader}"

    def check(self, step, reader, before, after):
        (client, place), where = reader, f"{self.told}, read by {reader}"
        if (writers := [note.writer for note in step.notes if note.is_private]) and client not in (*writers, "owner"):
            assert after == before, f"a private write changed another client's view: {where}"
        gone = [self.texts[text] for text in before.keys() - after.keys() if text in self.texts]
        if step.project and project_of(place) != step.project:
            for text in (text for text in before if verdict(after.get(text)) != verdict(before[text])):
                # A reader elsewhere is given that project's own text too, with the verdicts on it.
                is_its_own = (
                    self.project_of(self.texts[text]) == step.project
                    if text in self.texts
                    else "project" in before[text]
                )
                assert is_its_own, f"a project's write changed a verdict in another: {where}"
        for note in gone if not step.rearranges else ():
            may = self.client in (note.writer, "owner") or (self.client in CURATORS and note.writer != "owner")
            assert may or self.was_corrected(note), f"a note was taken out of search: {where}"

    def was_corrected(self, note):
        """Its own writer's or a curator's earlier link counts again once its chain has a live end."""
        return any(older == note and by in (note.writer, *CURATORS) for by, _, older in self.links[:-1])

    def project_of(self, note):
        """As a key of ORIGINS."""
        agents = {name: self.machine.agent("owner", name) for name in ORIGINS}
        return next(
            (name for name, each in agents.items() if each.get(note.id).get("project") == each.status()["project"]),
            None,
        )

    def pick(self, wanted=lambda _: True):
        """One of the latest, so that steps meet. It may be gone, unreadable or on the other machine."""

        def is_readable(note):
            return self.client in (note.writer, "owner") or not (note.is_private or ":" in self.client)

        is_careful = self.chance.random() < 0.9
        latest = [each for each in self.notes if wanted(each) and (is_readable(each) or not is_careful)][-5:]
        return self.chance.choice(latest) if latest else None

    def add(self, **metadata):
        self.count += 1
        text, chance = f"The fact n{self.count}", self.chance.random()
        metadata |= {"visibility": "private"} if chance < 0.25 else {"project": "global"} if chance > 0.85 else {}
        result = self.agent.add(text, **metadata)
        self.texts[text] = note = Note(result["id"], self.client, "private" in result, "handoff" in metadata)
        self.notes.append(note)
        return Step(result["commit"], (note,), project_of(self.place) if "project" in result else None)

    def append(self):
        return self.add()

    def hand_off(self):
        return self.add(handoff=True)

    def correct(self):
        if older := self.pick():
            step = self.add(supersedes=older.id)
            self.links.append((self.client, self.notes[-1], older))
            return step
        return None

    def update(self, note, metadata, **about):
        """Only a step that is one new commit can be undone as one."""
        before = self.machine.world.git("rev-list", "--branches").split()
        self.agent.update(note.id, metadata=metadata)
        new = self.machine.world.git("rev-list", "--branches", "--not", *before).split()
        return Step(new[0] if len(new) == 1 else None, **about)

    def link(self):
        if (newer := self.pick()) and (older := self.pick(lambda each: each != newer)):
            step = self.update(newer, {"supersedes": older.id}, notes=(newer, older), project=self.project_of(newer))
            self.links.append((self.client, newer, older))
            return step
        return None

    def unlink(self):
        if not self.links:
            return None
        by, newer, older = self.chance.choice(self.links[-4:])
        self.client = self.chance.choice([by, by, self.client])
        self.agent = self.machine.agent(self.client, self.place)
        return self.update(newer, {"notSupersedes": older.id}, notes=(newer, older))

    def close(self):
        note = self.pick(lambda each: each.is_handoff)
        return note and self.update(note, {"closed": self.chance.random() < 0.8}, notes=(note,))

    def move(self):
        note, place = self.pick(lambda each: self.client in (each.writer, "owner")), self.chance.choice(PLACES)
        self.agent = self.machine.agent(self.client, place)
        project = self.agent.status()["project"] or "global"
        return note and self.update(note, {"project": project}, notes=(note,), rearranges=True)

    def delete(self):
        note = self.pick(lambda each: self.client in (each.writer, "owner"))
        return note and Step(self.agent.update(note.id, mode="delete")["commit"], (note,), rearranges=True)

    def rename(self):
        self.count += 1
        caller = self.machine.agent("owner", self.place)
        old = caller.status()["project"] or "global"
        commits = invoke(caller.memory, caller.caller, rename_project, old, f"n/{self.count}", dry_run=False)["commits"]
        return Step(commits[0] if len(commits) == 1 else None)

    def propose(self):
        self.count += 1
        source = self.pick(lambda each: not each.is_private)
        target = self.chance.choice(["MEMORY.md", "project"]) if project_of(self.place) else "MEMORY.md"
        self.proposals.append(self.agent.propose(f"- The fact p{self.count}", target, sources=source and [source.id]))
        return Step()

    def decide(self):
        if not self.proposals:
            return None
        self.client, action = self.chance.choice(CURATORS), self.chance.choice(["accept", "reject", "reject"])
        untrue = action == "reject" and self.chance.random() < 0.5
        result = self.machine.agent(self.client).review(self.proposals.pop(), action, untrue=untrue)
        self.has_retired |= bool(result.get("retired"))
        self.may_have_vindicated |= self.has_retired and action == "accept"
        return Step()

    def synchronise(self):
        for machine in (*self.machines, self.machines[0]):
            machine.agent("owner")
            sync(machine.world)
        for reader in [(client, place) for client in CLIENTS for place in self.chance.sample(PLACES, 2)]:
            first, second = (machine.view(*reader) for machine in self.machines)
            assert first == second, f"the machines differ after a sync, read by {reader}"
        self.done["synchronise"] += 1

    def export_and_import(self):
        """Into an empty memory. An export has the notes and records, and no proposal or trusted line."""
        if self.may_have_vindicated:  # that rests on a decision
            return
        self.count += 1
        file = self.machine.home / "export.jsonl"
        file.write_text("".join(self.machine.run(json_lines.export, None)))
        with World(self.machine.home.with_name(f"copy-{self.count}")) as copy, file.open() as lines:
            source = Source(json_lines.read(lines), None, restores=True)
            report = invoke(
                copy["owner"].memory, copy["owner"].caller, import_source, source, Options(None, None, False)
            )
            assert not report.skipped
            for client, place in [(self.client, self.place), ("owner", "exp")]:
                agents = self.machine.agent(client, place), copy.at(self.machine.folders[place], client)
                listed = (each.everything("memory_search", "results", maxResults=100) for each in agents)
                original, copied = (
                    {hit["id"]: (hit.get("supersededBy"), hit.get("closed")) for hit in hits} for hits in listed
                )
                assert copied == original, f"an export lost a verdict, read by {client} in {place}"
        self.done["export_and_import"] += 1


def project_of(place):
    return {"exp": "api", "home": None}.get(place, place)


def verdict(hit):
    """Without its project's name, which gets longer when a namesake turns up."""
    return None if hit is None else {key: value for key, value in hit.items() if key != "project"}


@contextmanager
def two_machines(folder):
    home = os.environ["HOME"]
    with ExitStack() as stack:
        stack.callback(os.environ.__setitem__, "HOME", home)
        os.environ["HOME"] = str(folder)
        remote, first = bare(folder / "remote.git"), stack.enter_context(World(folder / "first"))
        first.configure(pushPrivate=True)
        second = another_machine(first_machine(first, remote), remote, "second")
        second.configure(pushPrivate=True)
        yield [Machine(first, folder / "desk"), Machine(second, folder / "laptop")]


def play(folder, seed, steps, readers=6, without=()):
    """Returns how often each action was done. `readers` is how many clients and places are asked at each step."""
    with two_machines(folder) as machines:
        game = Play(machines, seed, readers, without)
        for _ in range(steps):
            game.step()
        game.synchronise()
        return game.done
