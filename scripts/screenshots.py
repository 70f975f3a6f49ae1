"""Every page of a sample memory, wide and narrow, light and dark: .venv/bin/python scripts/screenshots.py FOLDER

docs/queue.png is proposals-wide-light.png from here.
"""

import shutil
import sys
import tempfile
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
    pages = {
        "timeline": "/",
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


def main(folder: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as root,
        harness.serve_http(Path(root)) as (port, _),
        sync_playwright() as playwright,
    ):
        pages, secret = fill(Path(root)), harness.token(Path(root), "owner")
        harness.gitmem(Path(root), "backup", f"{root}/backup.tar")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for view, (width, height, scheme) in VIEWS.items():
            page = browser.new_page(
                base_url=f"http://127.0.0.1:{port}", viewport={"width": width, "height": height}, color_scheme=scheme
            )
            page.goto("/")
            page.screenshot(path=folder / f"signin-{view}.png")
            page.get_by_label("token").fill(secret)
            page.get_by_role("button").click()
            for name, path in pages.items():
                page.goto(path)
                assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
                page.screenshot(path=folder / f"{name}-{view}.png", full_page=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
