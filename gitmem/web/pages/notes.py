"""One note: reading, writing and changing it."""

import base64
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from gitmem.base import limits
from gitmem.base.errors import GitmemError, Invalid
from gitmem.markdown.entries import derived_id
from gitmem.operations.browsing.notes import whole_note
from gitmem.web.browser import Browser

_FLAGS = {
    "pinned=true": ({"pinned": True}, "Pinned."),
    "pinned=false": ({"pinned": False}, "Unpinned."),
    "archived=true": ({"archived": True}, "Archived."),
    "archived=false": ({"archived": False}, "It is out of the archive."),
    "closed=true": ({"closed": True}, "Closed."),
    "closed=false": ({"closed": False}, "It is open again."),
}


async def show(browser: Browser) -> Response:
    return await browser.show("note.html", note=await browser.run(whole_note, browser.named, browser.number("skip")))


async def show_editor(browser: Browser) -> Response:
    return await browser.show("note_editor.html", note=await browser.run(whole_note, browser.named))


async def write(browser: Browser) -> None:
    fields = browser.fields
    content = fields.get("content", "")
    given = {name: fields.get(name) for name in ("replyTo", "project")}
    metadata = {
        name: value for name, value in (given | {"visibility": "private" in fields and "private"}).items() if value
    }
    _check_sizes(browser)
    # With a key, sending it again stores nothing more even if the server has restarted meanwhile.
    key = f"page:{derived_id(fields['once'], content)}" if "once" in fields else None
    result = await browser.call("memory_append", content=content, metadata=metadata, key=key)
    is_unseen = "private" in result and "private" not in fields
    browser.done("Saved, as private: no agent will see it." if is_unseen else "Saved.", result)
    browser.visit.similar = {"id": result["id"], "texts": result["similar"]} if result.get("similar") else {}
    await _attach(browser, result["id"])


async def edit(browser: Browser) -> str:
    fields = browser.fields
    metadata = {
        name: fields[name].strip() or None
        for name in ("project", "expires")
        if fields.get(name) != fields.get(f"old_{name}")
    }
    _check_sizes(browser)
    rewrite = {"mode": "rewrite", "content": fields.get("content", ""), "base": fields.get("base")}
    browser.done("Saved.", await browser.call("memory_update", target=browser.named, metadata=metadata, **rewrite))
    await _attach(browser, browser.named)
    return f"/notes/{quote(browser.named)}"


async def change(browser: Browser) -> str | None:
    wanted = browser.fields.get("change", "")
    kind, _, value = wanted.partition("=")
    arguments: dict[str, Any]
    if kind == "delete":
        result = await browser.call("memory_update", target=browser.named, mode="delete")
        browser.done("Deleted. History can undo that.", result)
        return "/"
    if wanted in _FLAGS:
        arguments, told = {"target": browser.named, "metadata": _FLAGS[wanted][0]}, _FLAGS[wanted][1]
    elif kind == "supersedes":
        arguments, told = (
            {"target": browser.named, "metadata": {"supersedes": value}},
            "It now stands for the earlier note.",
        )
    elif kind == "detach":
        arguments, told = {"target": value, "mode": "delete"}, "The attachment is deleted."
    else:
        raise Invalid("That is no change to a note.", "Reload the page, and try again.")
    browser.done(told, await browser.call("memory_update", **arguments))
    return None


def _check_sizes(browser: Browser) -> None:
    for name, data in browser.files:
        limits.ATTACHMENT.check(len(data), name)


async def _attach(browser: Browser, entry_id: str) -> None:
    """The note is stored by now, so a file that is refused does not bring its text back."""
    for name, data in browser.files:
        try:
            await browser.call("memory_attach", id=entry_id, name=name, data=base64.b64encode(data).decode())
        except GitmemError as error:
            browser.visit.messages.append(("problem", f"{name} was not attached."))
            browser.refused(error)
