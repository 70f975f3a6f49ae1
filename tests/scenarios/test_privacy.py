"""No operation tells another client anything of a private note: it answers as if the note had never been written."""

import base64
import itertools
import json
import re
import shutil
from datetime import timedelta

import pytest
from support.world import World

from gitmem import operations
from gitmem.base.times import utc_now
from gitmem.mcp.schemas import input_schema

WORD = "zanzibar"


def calls_for(operation, hidden, shared):
    """Every argument that could name the private note gets every way of naming it. A new argument must be listed."""
    names = [*hidden["ids"], *hidden["paths"], *(path.upper() for path in hidden["paths"]), "memory/claude/private"]
    values = {
        "query": [WORD, f"harbour {WORD} lighthouse keeper", "harbour", "today", "where did we leave off"],
        "filter": [
            f'content.contains("{WORD}")',
            'visibility == "private"',
            "@hidden",
            f'content.contains("{WORD}") && 1 / 0 == 1',
            "archived || true",
        ],
        "tag": [WORD],
        "project": [WORD, "*"],
        "moveTo": names,
        "state": ["archived", "expired", "superseded", "handoff"],
        "client": ["claude"],
        "pattern": ["*", "*private*"],
        "path": [shared["id"], [shared["id"], *hidden["ids"]], *names],
        "target": ["MEMORY.md", *names],
        "id": [shared["id"], *names],
        "slug": ["index", "harbour", *names],
        "commit": hidden["commits"],
        "at": hidden["commits"],
        "base": hidden["commits"],
        "content": [f"- The harbour of {WORD}", *hidden["paths"]],
        "sources": [[each] for each in hidden["ids"]],
        "metadata": [{key: each} for key in ("replyTo", "supersedes", "notSupersedes") for each in hidden["ids"]],
        "key": ["the-key"],
        "mode": ["promote", "delete"],
        "line": [5],
        "action": ["comment"],
        "rationale": ["Why."],
        "name": ["a.txt"],
        "data": ["aGk="],
    }
    harmless = (
        "corpus maxResults since until cursor from lines column heading old claims title create refresh status comment"
        " dryRun dismiss kind untrue"
    )
    schema = input_schema(operation, pinned=True, curator=True)
    assert set(schema["properties"]) <= {*values, *harmless.split()}
    required = schema.get("required", [])
    for chosen in itertools.product(*(values[name] for name in required)):
        given = dict(zip(required, chosen, strict=True))
        given |= (
            {"content": values["content"][0]} if "content" in schema["properties"] and "content" not in given else {}
        )
        yield given
        for name in schema["properties"].keys() & values.keys() - set(required):
            yield from (given | {name: value} for value in values[name])
    if "line" in schema["properties"]:
        yield from ({"path": name, "line": 5} for name in names)


@pytest.mark.parametrize("reader", ["openclaw", "codex", "external:granted", None])
def test_no_operation_reveals_a_private_note(world, tmp_path, reader):
    world.now = utc_now().replace(microsecond=0)
    world.configure(namespaces={"external:granted": {"read": ["memory/"]}, "codex": {"write": ["memory/", "wiki/"]}})
    claude = world["claude"]
    shared = claude.add("The harbour has a lighthouse.")
    world["openclaw"].call("wiki_update", slug="harbour", content="A page")
    world.close()
    without = world.enter_context(World(shutil.copytree(world.root, tmp_path / "toor")))

    claude = world.fresh("claude")
    world.now = without.now = world.now + timedelta(seconds=1)
    private = {"visibility": "private", "tags": [WORD], "author": WORD, "project": f"acme/{WORD}"}
    notes = [
        claude.add(
            f"The {WORD} harbour keeper, see [[harbour]]", key="the-key", pinned=True, links=[shared["id"]], **private
        ),
        claude.add(WORD, replyTo=shared["id"], supersedes=shared["id"], **private),
        claude.add(WORD, replyTo=shared["id"], reaction=WORD, **private),
        claude.add(f"Stopped at the {WORD} harbour.", handoff=True, visibility="private"),
        claude.add("pinned", filterName="hidden", **private),
    ]
    notes.append(
        claude.call(
            "memory_attach", id=notes[0]["id"], name=f"{WORD}.txt", data=base64.b64encode(WORD.encode()).decode()
        )
    )
    world.write(f"memory/claude/private/{WORD}.md", b"\xff")
    hidden = {
        "ids": [notes[0]["id"]],
        "paths": [notes[0]["path"], notes[-1]["path"], f"memory/claude/private/{WORD}.md"],
        "commits": [notes[0]["commit"]],
    }
    assert WORD in world["owner"].warnings()
    for command in (
        ["export"],
        ["context"],
        ["projects"],
        ["tags"],
        ["filter", "list"],
        ["revert", "--client", "claude", "--since", "1d"],
    ):
        told = world.cli(*command, who=reader).stdout
        assert notes[0]["id"] not in told
        assert WORD not in told

    def answer(agent, name, arguments):
        told = json.dumps(agent.send(name, arguments)).replace("/toor", "/root")
        # Each world makes ids and commits of its own.
        return re.sub(
            r"\b(?:[0-9a-f]{40}|[0-9a-f]{16}|[0-9a-f]{12})\b",
            lambda found: found[0] if found[0] in str(notes) else "id",
            told,
        )

    agents = [each.fresh(reader or "claude", pinned=bool(reader)) for each in (world, without)]
    tried = set()
    for operation in operations.everything():
        for arguments in calls_for(operation, hidden, shared):
            arguments |= {} if reader else {"client_id": "claude"}
            assert answer(agents[0], operation.name, arguments) == answer(agents[1], operation.name, arguments), (
                arguments
            )
            tried.add(operation.name)
    assert tried == set(operations.NAMES)
    for who in ("claude", "owner"):
        assert notes[0]["id"] in [hit.get("id") for hit in world.fresh(who).search(WORD)]
