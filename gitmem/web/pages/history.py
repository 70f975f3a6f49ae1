"""History and undo. A list has only links: an undo is confirmed on a page that shows what it would change."""

from datetime import datetime

from starlette.responses import Response

from gitmem.base.errors import NotFound
from gitmem.base.text import counted
from gitmem.operations.history.bulk_undo import plan_undo, undo_steps
from gitmem.operations.history.one_change import one_change
from gitmem.web.browser import Browser
from gitmem.web.forms import own_address


async def show(browser: Browser) -> Response:
    wanted = {name: browser.query.get(name) for name in ("path", "client", "project", "since", "cursor")}
    try:
        found = await browser.call("memory_history", **wanted)
    except NotFound:  # a file that has yet to be written has no history
        found = {"commits": [], "nextCursor": None}
    return await browser.show("history.html", commits=found["commits"], more=found["nextCursor"])


async def show_change(browser: Browser) -> Response:
    came_from = own_address(browser.query.get("from", "/history"))
    return await browser.show("change.html", change=await browser.run(one_change, browser.named), came_from=came_from)


async def undo(browser: Browser) -> str | None:
    result = await browser.call("memory_revert", commit=browser.named)
    browser.done(f"Undid {browser.named[:7]}, as a new commit.", result)
    return browser.fields.get("next")


async def show_bulk_undo(browser: Browser) -> Response:
    client, since = browser.query.get("client"), browser.query.get("since")
    steps = await browser.run(plan_undo, client, since) if client and since else None
    # An age such as 2h would mean a later time when the form comes back.
    start = min((step["time"] for step in steps or ()), key=datetime.fromisoformat, default="")
    return await browser.show("bulk_undo.html", steps=steps, start=start)


async def undo_in_bulk(browser: Browser) -> None:
    """Only the steps that the page showed, and not what the agent has done since."""
    client, shown = browser.fields.get("client", ""), set(browser.fields.get("steps", "").split())
    steps = [
        step for step in await browser.run(plan_undo, client, browser.fields.get("since", "")) if step["id"] in shown
    ]
    failed, gone = await browser.run(undo_steps, client, steps, lambda _: None)
    browser.done(
        f"Undid {len(steps) - len(failed) - len(gone)} of {counted(len(shown), 'change')}. History keeps them all."
    )
    browser.visit.messages += [("problem", f"{each['id'][:10]} was not undone: {each['reason']}") for each in failed]
