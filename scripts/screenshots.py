"""Every page of a memory, wide and narrow, light and dark: .venv/bin/python scripts/screenshots.py FOLDER [NOTES]

With NOTES, the memory has that many more. docs/queue.png and docs/timeline.png are the wide, light ones of their names.
"""

import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import harness
from playwright.sync_api import sync_playwright

MEMORY = """# Memory

## Infrastructure

- The staging queue listens on port 5671.
- The production queue listens on port 5671, with TLS.
- Deploys go out on Thursdays, after the smoke tests.

## Preferences

- Short answers, with the command first.
"""
VIEWS = {"wide-light": (1200, 780, "light"), "wide-dark": (1200, 780, "dark"), "narrow-light": (390, 800, "light")}
VIEWS["narrow-dark"] = (390, 800, "dark")
EMPTY = {
    "timeline": "/",
    "proposals": "/proposals",
    "memory": "/memory",
    "wiki": "/wiki",
    "tidy": "/tidy",
    "history": "/history",
}


def fill(root: Path) -> dict[str, str]:
    """Returns the pages to look at, by name."""
    (root / "MEMORY.md").write_text(MEMORY)
    with (
        harness.serve(root, "claude") as claude,
        harness.serve(root, "codex") as codex,
        harness.serve(root, "openclaw") as curator,
    ):

        def propose(who: harness.StdioClient, content: str, why: str, **more: object) -> str:
            return str(
                who.call("memory_propose_update", target="MEMORY.md", content=content, rationale=why, **more)["id"]
            )

        text = "Moved the staging queue to port **5672** while switching to RabbitMQ."
        text += " See [[Queue]]. #ops\n\n```sh\nrabbitmqctl status\n```"
        note = claude.call("memory_append", content=text, metadata={"pinned": True})["id"]
        seen = codex.call("memory_append", content="Staging's health check passes on port 5672 and times out on 5671.")[
            "id"
        ]
        codex.call("memory_append", content="Confirmed from the worker's logs.", metadata={"replyTo": note})
        curator.call("memory_append", content="👍", metadata={"replyTo": note, "reaction": "👍"})
        claude.call("memory_append", content="下周把灰度发布改到周四。\n\n- 先跑冒烟测试\n- 再切 10% 流量")
        claims = ["The queue is RabbitMQ", {"text": "Messages are kept for a week", "status": "contested"}]
        curator.call(
            "wiki_update", slug="Queue", content="It runs on two hosts, and billing depends on it.", claims=claims
        )
        claude.call("wiki_update", slug="Release checklist", content="1. Smoke tests\n2. Canary")
        curator.call(
            "memory_review",
            id=propose(claude, "- Times in UTC.", "Asked for twice.", heading="Preferences"),
            action="accept",
        )
        propose(claude, "- Backups run at 02:00 UTC.", "Needed when planning migrations.", heading="Infrastructure")
        propose(
            claude, "- Use pnpm, not npm.", "The lock file is pnpm's, and npm broke the build.", heading="Preferences"
        )
        why = "Claude moved the staging queue today, and the old port no longer answers."
        moved = propose(
            codex,
            "staging queue listens on port 5672",
            why,
            mode="replace",
            old="staging queue listens on port 5671",
            sources=[seen],
        )
        shop = {"project": "acme/shop"}
        old = claude.call("memory_append", content="Releases are cut by hand, on Fridays.", metadata=shop)["id"]
        curator.call(
            "memory_update",
            target="MEMORY.md",
            content="- Releases are cut on Fridays.",
            heading="Infrastructure",
            sources=[old],
        )
        codex.call("memory_append", content="Every merge to main is released now.", metadata=shop | {"supersedes": old})
        tasks = "Before the release #release\n\n- [x] Smoke tests\n- [ ] Tell [[Support]]\n\n"
        tasks += "| Host | Port | Notes |\n|---|---|---|\n"
        tasks += "| queue-1 | 15672 | [[Queue|the queue]] at https://example.com/status |\n\nnpm הוא מנהל החבילות שלנו."
        codex.call("memory_append", content=tasks, metadata=shop | {"expires": "7d"})
        stopped = "Coupons are stored and shown. Next: round percentages, in `cart/price.py`."
        claude.call("memory_append", content=stopped, metadata=shop | {"handoff": True, "gitBranch": "coupons"})
        waiting = "&".join(f"id={each['id']}" for each in curator.call("memory_proposals")["proposals"])
        accepted = curator.call("memory_proposals", status="accepted")["proposals"][0]
    pages = {
        "timeline": "/",
        "project": "/?project=acme/shop",
        "edit-note": f"/notes/{note}/edit",
        "together": f"/together?{waiting}",
        "decided": f"/proposals/{accepted['id']}",
        "change": f"/history/{accepted['commit']}",
        "line": "/why/MEMORY.md?line=8",
        "edit-page": "/edit/wiki/syntheses/queue.md",
        "tidy": "/tidy",
        "undo": "/undo?client=claude&since=1h",
        "search": "/?query=which+port&client=codex",
        "note": f"/notes/{note}",
        "proposals": f"/proposals/{moved}",
    }
    return pages | {
        "memory": "/memory",
        "wiki": "/wiki",
        "page": "/wiki/queue",
        "history": "/history",
        "missing": "/wiki/none",
    }


def filler(number: int) -> dict[str, object]:
    time = datetime.now(UTC) - timedelta(minutes=47 * number + 60)
    content = f"Build {number} of service {number % 13} passed on the second try. #team-{number % 30}"
    metadata = {"project": f"acme/service-{number % 50}", "pinned": number % 500 == 0}
    return {
        "content": content,
        "time": time.isoformat(),
        "client": ("claude", "codex")[number % 2],
        "metadata": metadata,
    }


def main(folder: Path, notes: int) -> None:
    with (
        tempfile.TemporaryDirectory() as root,
        harness.serve_http(Path(root)) as (port, _),
        sync_playwright() as playwright,
    ):
        secret = harness.token(Path(root), "owner")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        def photograph(pages: dict[str, str]) -> None:
            for view, (width, height, scheme) in VIEWS.items():
                size = {"width": width, "height": height}
                page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport=size, color_scheme=scheme)
                page.goto("/")
                page.screenshot(path=folder / f"signin-{view}.png")
                page.get_by_label("token").fill(secret)
                page.get_by_role("button").click()
                for name, path in pages.items():
                    assert page.goto(path).status == (404 if name == "missing" else 200), name
                    assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
                    page.screenshot(path=folder / f"{name}-{view}.png")
                page.close()

        photograph({f"empty-{name}": path for name, path in EMPTY.items()})
        if notes:
            harness.import_entries(Path(root), list(map(filler, range(notes))))
        pages = fill(Path(root))
        harness.gitmem(Path(root), "backup", f"{root}/backup.tar")
        photograph(pages)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0)
