"""What needs tidying."""

import json

from starlette.responses import Response

from gitmem.base.errors import Invalid
from gitmem.web.browser import Browser

_SETTLING_TOOLS = ("memory_update", "memory_append", "memory_revert", "wiki_update")


async def show(browser: Browser) -> Response:
    found = await browser.call(
        "memory_tidy", **{name: browser.query.get(name) for name in ("kind", "project", "cursor")}
    )
    return await browser.show("tidy.html", items=found["items"], more=found["nextCursor"])


async def make_call(browser: Browser) -> str | None:
    """The form carries the very call that its page described, so a list that has changed since cannot alter it."""
    call = json.loads(browser.fields.get("call", "{}"))
    if call.get("tool") not in _SETTLING_TOOLS:
        raise Invalid("That is not something that this page does.", "Reload it, and try again.")
    browser.done("Done. History can undo that.", await browser.call(call["tool"], **call["arguments"]))
    return browser.fields.get("next")


async def dismiss(browser: Browser) -> None:
    item_id = browser.fields.get("item", "")
    await browser.call(
        "memory_tidy", dismiss=item_id, kind=item_id.partition("-")[0], project=browser.fields.get("project")
    )
    browser.done("Dismissed, for good.")
