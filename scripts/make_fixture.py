"""Writes tests/fixtures/format-N.tar.gz, when a new format is released. Never write an existing one again."""

import json
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import harness

from gitmem.store.store import FORMAT, Store
from gitmem.store.upkeep import tidy

STEADY = {
    "memory_get": (
        "path",
        "text",
        "client",
        "curated",
        "commit",
        "id",
        "time",
        "key",
        "metadata",
        "attachments",
        "comments",
    ),
    "memory_list": ("files",),
    "memory_history": ("commits", "origin"),
    "wiki_get": ("path", "title", "content", "claims"),
}


def fill(root: Path) -> list[list[object]]:
    """Something of every kind. Returns questions, with the answers that a later version must still give."""
    (root / "memory").mkdir()
    (root / "MEMORY.md").write_bytes("\ufeff# Memory\r\n\r\n- By hand.\r\n".encode())
    (root / "memory/2026-12-31.md").write_text("OpenClaw's own note.\n")
    harness.gitmem(root, "config", "timezone", "Asia/Shanghai")
    with (
        harness.serve(root, "claude") as claude,
        harness.serve(root, "openclaw") as curator,
        harness.serve(root, "external:bot") as bot,
    ):
        note = claude.call(
            "memory_append", content="灰度发布\r\n```\n> quoted\n", key="k", metadata={"tags": ["a/b"], "x": "-->"}
        )["id"]
        ids = [note, claude.call("memory_append", content="Hidden", metadata={"visibility": "private"})["id"]]
        ids += [curator.call("memory_append", content="A comment", metadata={"replyTo": note})["id"]]
        ids += [bot.call("memory_append", content="By the bot")["id"]]
        claude.call("memory_update", target=note, metadata={"pinned": True})
        attached = claude.call("memory_attach", id=note, name="a.txt", data="aGk=")["path"]
        draft = claude.call("wiki_update", slug="Queue", content="A draft.", claims=["A claim"])["path"]

        def propose(content: str, target: str = "MEMORY.md", **more: object) -> str:
            return str(
                claude.call("memory_propose_update", target=target, content=content, rationale="Why.", **more)["id"]
            )

        proposals = [propose(draft, "wiki/syntheses/queue.md", mode="promote"), propose("- Accepted.", sources=[note])]
        proposals += [propose("- Rejected."), propose("- Still open.", heading="Later")]
        for proposal, action in zip(proposals, ("accept", "accept", "reject", "comment"), strict=True):
            curator.call("memory_review", id=proposal, action=action, comment="Because.")
        curator.call(
            "memory_revert", commit=curator.call("memory_update", target="MEMORY.md", content="- Undone.")["commit"]
        )

    questions = [("memory_get", {"path": path}) for path in (*ids, attached, "MEMORY.md", "memory/2026-12-31.md")]
    questions += [("memory_list", {}), ("wiki_get", {"slug": "queue"}), ("memory_history", {"path": "MEMORY.md"})]
    questions += [("memory_history", {"path": "MEMORY.md", "line": 4})]
    with harness.serve(root, "owner") as owner:
        answers = [
            ["owner", tool, given, {k: v for k, v in owner.call(tool, **given).items() if k in STEADY[tool]}]
            for tool, given in questions
        ]
        for proposal in proposals:
            [seen] = owner.call("memory_proposals", id=proposal)["proposals"]
            steady = {key: seen[key] for key in ("id", "status", "client", "rationale", "diff", "comments")}
            answers.append(["owner", "memory_proposals", {"id": proposal}, {"proposals": [steady]}])
    return [*answers, ["codex", "memory_search", {"query": "灰度"}, {"results": [{"id": note}]}]]


def main() -> None:
    target = Path(__file__).parent.parent / f"tests/fixtures/format-{FORMAT}.tar.gz"
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        root, store = Path(folder), Path(folder, ".gitmem/repo")
        (root / "answers.json").write_text(json.dumps(fill(root), ensure_ascii=False, indent=1))
        tidy(Store(store))
        # These hold this machine's paths, or only a cache.
        (store / ".git/hooks/gitmem-python").unlink()
        shutil.rmtree(store / "cache")
        with closing(sqlite3.connect(next(store.glob("mirror/*.db")))) as state:
            state.executescript("DELETE FROM swaps; VACUUM")
        shutil.rmtree(store / "staging")
        with tarfile.open(target, "x:gz") as archive:
            archive.add(root, ".")


if __name__ == "__main__":
    main()
