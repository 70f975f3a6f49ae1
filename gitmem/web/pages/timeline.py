"""The timeline, and search."""

from calendar import Calendar
from datetime import date, timedelta
from typing import Any

from starlette.responses import Response

from gitmem.base.errors import GitmemError
from gitmem.base.times import parsed_time, utc_now
from gitmem.operations.arguments import validated
from gitmem.operations.browsing.notes import cards_of
from gitmem.operations.browsing.timeline import notes_by_day, project_overview, timeline
from gitmem.operations.notes.memory_search import Search
from gitmem.operations.notes.tag_names import list_tags
from gitmem.web.browser import Browser

_FILTERS = ("corpus", "client", "project", "tag", "since", "until", "filter", "state")


async def show(browser: Browser) -> Response:
    query = browser.query
    filters = {name: query[name] for name in _FILTERS if name in query}
    shown: dict[str, Any] = {"cards": [], "pins": [], "newer": None, "older": None, "more": None}
    shown |= {"calendar": None, "tags": [], "overview": None, "filters": filters}
    try:
        wanted = validated(Search, filters)
        if "query" in query:
            shown |= await _search(browser, filters)
        else:
            shown |= await browser.run(timeline, wanted, older_than=query.get("older"), newer_than=query.get("newer"))
        shown["calendar"] = await _calendar(browser, wanted, shown["cards"])
        shown["tags"] = await browser.run(list_tags, wanted.project)
        if wanted.project and filters.keys() == query.keys() == {"project"}:
            shown["overview"] = await browser.run(project_overview, wanted.project)
    except GitmemError as error:
        browser.refused(error)
    return await browser.show("timeline.html", **shown)


async def _search(browser: Browser, filters: dict[str, str]) -> dict[str, Any]:
    asked = {"query": browser.query["query"], "cursor": browser.query.get("cursor"), "maxResults": 20}
    found = await browser.call("memory_search", **filters, **asked)
    browser.warn(found.get("notice", ""))
    return {"cards": await browser.run(cards_of, found["results"]), "more": found["nextCursor"]}


async def _calendar(browser: Browser, wanted: Search, cards: list[dict[str, Any]]) -> dict[str, Any]:
    """Of the month that is asked for, or else that of the first note shown."""
    named = (
        browser.query.get("month", "") + "-01",
        wanted.until,
        *(card.get("time", card.get("day")) for card in cards[:1]),
    )
    moment = next((each for each in map(parsed_time, named) if each and 1 < each.year < 9999), utc_now())
    month = date(moment.year, moment.month, 1)
    return {
        "month": month,
        "weeks": Calendar().monthdatescalendar(month.year, month.month),
        "counts": await browser.run(notes_by_day, wanted, month),
        "earlier": (month - timedelta(1)).isoformat()[:7],
        "later": (month + timedelta(31)).isoformat()[:7],
    }
