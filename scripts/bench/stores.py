"""Stores of each size and shape. Each is built once, kept in the work folder, and copied for a run."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import harness

from bench.prose import Prose
from gitmem import operations
from gitmem.markdown import wiki
from gitmem.markdown.edit import Edit
from gitmem.memory.memory import Memory
from gitmem.rules.access import Caller
from gitmem.rules.store_places import find_places
from gitmem.store import upkeep
from gitmem.store.store import Store

CLIENTS = ("claude", "codex", "openclaw")
PROJECTS = 50
SIZES = ("100", "10,000", "100,000")
SIZES_AND_MODEL = (*SIZES, "with the model")


def project_of(number: int) -> str | None:
    """A few notes in a row are of one project, and one in twenty is global."""
    return None if number % 20 == 0 else f"acme/service-{number // 4 % PROJECTS}"


def imported(root: Path, prose: Prose, count: int, days: int, clients: tuple[str, ...] = CLIENTS) -> None:
    now = datetime.now(UTC)
    times = (now - timedelta(days=days * number // count) for number in reversed(range(count)))
    notes = enumerate(zip(prose.notes(count), times, strict=True))
    harness.import_entries(
        root,
        [
            {"content": text, "time": time.isoformat(), "client": clients[n % len(clients)], "key": str(n)}
            | {"metadata": {"project": project_of(n), "handoff": n % 101 == 0}}
            for n, (text, time) in notes
        ],
    )


@contextmanager
def calling(root: Path, step: timedelta, count: int) -> Iterator[Callable[..., Any]]:
    """Calls whose clock moves on by `step`, and ends now. Only the building is done without fsync."""
    made = 0
    start = datetime.now(UTC) - step * count
    memory = Memory(find_places({"MCP_MEMORY_ROOT": str(root)}), lambda: start + step * made)
    store = memory.open(create=True).store

    def call(client: str, tool: str, **arguments: Any) -> Any:
        nonlocal made
        made += 1
        if made % 1000 == 0:
            upkeep.tidy(store)
        return operations.call_tool(memory, Caller(client, pinned=True), tool, arguments)

    with patch("os.fsync"):
        yield call
    memory.close()


def with_the_model(root: Path, prose: Prose) -> None:
    imported(root, prose, 10_000, 333)
    harness.gitmem(root, "embeddings", "on")


def single_commits(root: Path, prose: Prose) -> None:
    with calling(root, timedelta(minutes=48), 10_000) as call:
        for number, text in enumerate(prose.notes(10_000)):
            call(CLIENTS[number % 3], "memory_append", content=text)


def long_history(root: Path, prose: Prose) -> None:
    """5,000 decided proposals, a third of them rejected, among 50,000 commits."""
    notes = iter(prose.notes(37_000))
    with calling(root, timedelta(minutes=10), 47_000) as call:
        for number in range(5000):
            for _ in range(7 + (number % 5 < 2)):
                call(CLIENTS[number % 2], "memory_append", content=next(notes))
            target = "MEMORY.md" if number % 50 == 0 else f"wiki/syntheses/topic-{number % 200}.md"
            made = call("codex", "memory_propose_update", target=target, content=prose.line(), rationale="It lasts.")
            call("openclaw", "memory_review", id=made["id"], action="accept" if number % 3 else "reject")


def wiki_pages(root: Path, prose: Prose) -> None:
    (root / "wiki/syntheses").mkdir(parents=True)
    for number, text in enumerate(prose.notes(5000)):
        path = f"wiki/syntheses/topic-{number}.md"
        about = {"claims": [{"text": prose.line()[2:]}], "source": "gitmem:openclaw", "time": "2027-01-01T00:00:00Z"}
        (root / path).write_text(wiki.update(path, None, Edit("append", text, **about)))
    imported(root, prose, 100, 3)


def open_proposals(root: Path, prose: Prose) -> None:
    imported(root, prose, 100, 3)
    with calling(root, timedelta(seconds=1), 5000) as call:
        for number in range(5000):
            call(
                f"external:bot-{number % 10}",
                "memory_propose_update",
                target="MEMORY.md",
                content=prose.line(),
                heading=f"Topic {number % 8}",
                rationale="It lasts.",
            )


SHAPES: dict[str, Callable[[Path, Prose], None]] = {
    "100": lambda root, prose: imported(root, prose, 100, 3),
    "10,000": lambda root, prose: imported(root, prose, 10_000, 333),
    "100,000": lambda root, prose: imported(root, prose, 100_000, 1000),
    "with the model": with_the_model,
    "single commits": single_commits,
    "ten years": lambda root, prose: imported(root, prose, 10_000, 3650, ("claude",)),
    "a day of 5,000": lambda root, prose: imported(root, prose, 5000, 0, ("claude",)),
    "5,000 pages": wiki_pages,
    "5,000 proposals": open_proposals,
    "long history": long_history,
}


def fresh_copy(work: Path, shape: str, prose: Prose) -> Path:
    kept, copy = (work / kind / wiki.slugify(shape) for kind in ("stores", "runs"))
    if not kept.exists():
        shutil.rmtree(building := work / "stores/building", ignore_errors=True)
        building.mkdir(parents=True)
        sections = (f"\n## Topic {topic}\n\n" + "".join(prose.line() + "\n" for _ in range(8)) for topic in range(8))
        (building / "MEMORY.md").write_text("# Memory\n" + "".join(sections))
        SHAPES[shape](building, prose)
        harness.gitmem(building, "search", "index")
        while not upkeep.tidy(Store(building / ".gitmem/repo")):
            pass
        building.rename(kept)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(kept, copy)
    harness.gitmem(copy, "status")  # a copy's files have new inodes, which makes one look at them slow
    harness.gitmem(copy, "status")
    return copy
