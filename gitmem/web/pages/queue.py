"""The proposals. A decision stays on its proposal, so that a second press cannot reach the next one."""

from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from gitmem.base.errors import Invalid
from gitmem.base.phrases import and_retired
from gitmem.base.text import counted
from gitmem.operations.browsing.queue import queue_around
from gitmem.operations.proposals.memory_proposals import whole_proposal
from gitmem.operations.proposals.reopening import reopen_proposal
from gitmem.operations.proposals.rewording import editable, review_arguments
from gitmem.web.browser import Browser

_DONE = {"accept": "Accepted", "reject": "Rejected", "comment": "Commented on"}
_MOST_TOGETHER = 50


async def show(browser: Browser) -> Response:
    state = browser.query.get("status", "open")
    around = await browser.run(queue_around, state, browser.query.get("project"), browser.named)
    proposal = around["chosen"] and await browser.run(whole_proposal, around["chosen"])
    can_edit = proposal and proposal["status"] == "open" and ", " not in proposal["target"]
    wording = await browser.run(editable, proposal["id"]) if can_edit else None
    return await browser.show("queue.html", state=state, queue=around, proposal=proposal, wording=wording)


async def decide(browser: Browser) -> str | None:
    fields = browser.fields
    action, wording = fields.get("action", ""), dict[str, Any]()
    if action == "reopen":
        opened = await browser.run(reopen_proposal, browser.named)
        browser.done(f"Reopened as {opened}.")
        return f"/proposals/{quote(browser.named)}?status={quote(fields.get('status', ''))}&reopened={opened}"
    # Words that were changed count whichever way the person then accepts.
    is_reworded = fields.get("wording", "").strip() != fields.get("original", "").strip()
    if action == "reword" or (action == "accept" and is_reworded):
        action = "accept"
        wording |= review_arguments(fields.get("wording", ""), fields.get("base"), ends_line="endsLine" in fields)
    elif action == "untrue":
        action, wording = "reject", {"untrue": True}
    elif action == "elsewhere":
        if is_reworded and "base" in fields:
            raise Invalid(
                "Your edit is of this whole file, so it cannot go to another.", "Accept it here, or undo your edit."
            )
        action, wording = (
            "accept",
            {"target": fields["elsewhere"]} | (review_arguments(fields["wording"], None) if is_reworded else {}),
        )
    result = await browser.call(
        "memory_review", id=browser.named, action=action, comment=fields.get("comment"), **wording
    )
    browser.done(f"{_DONE.get(action, 'Closed')} {result['id']}{and_retired(result)}.", result)
    if action == "comment":
        browser.visit.draft = fields | {"comment": ""}
    return None


async def show_several(browser: Browser) -> Response:
    ids = list(dict.fromkeys(browser.all_of("id")))
    if not 0 < len(ids) <= _MOST_TOGETHER:
        raise Invalid(f"Tick between 1 and {_MOST_TOGETHER} proposals in the list.", "Then read them together.")
    return await browser.show("together.html", proposals=[await browser.run(whole_proposal, each) for each in ids])


async def decide_several(browser: Browser) -> None:
    fields = browser.fields
    ids = [name.removeprefix("id:") for name in fields if name.startswith("id:")]
    if not ids:
        raise Invalid("No proposal is ticked, so nothing was decided.", "Tick those that you mean.")
    result = await browser.call("memory_review", id=ids, action=fields.get("action"), comment=fields.get("comment"))
    browser.done(
        f"{_DONE.get(fields['action'], 'Closed')} {counted(len(result['results']), 'proposal')}.", result["results"][-1]
    )
    browser.visit.messages += [("problem", f"{each['id']}: {each['message']}") for each in result["failed"]]
