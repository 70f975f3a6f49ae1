"""Times as people write them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "mo": 30 * 86400, "y": 365 * 86400}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DURATION = re.compile(
    r"(\d{1,6}) ?(mo(?:nths?)?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?"
    r"|d(?:ays?)?|w(?:eeks?)?|y(?:ears?)?)(?: ago)?"
)


def utc_now() -> datetime:
    now = datetime.now(UTC)
    return now.replace(microsecond=now.microsecond // 1000 * 1000)


def iso(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds" if moment.microsecond and not moment.microsecond % 1000 else "auto")


def in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    """A time without an offset is taken to be in `zone`; None is the system's zone."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone) if zone else moment.astimezone()


def parse_duration(text: str) -> timedelta | None:
    found = _DURATION.fullmatch(text.strip().lower())
    if not found:
        return None
    return timedelta(seconds=int(found[1]) * _SECONDS["mo" if found[2].startswith("mo") else found[2][0]])


def _weekday(word: str) -> int | None:
    day = word.removeprefix("last ")
    return _WEEKDAYS.index(day) if day in _WEEKDAYS else None


def parse_when(text: str, now: datetime, zone: tzinfo | None, *, day_end: bool = False) -> datetime:
    """An ISO date or time, `today`, `yesterday`, a weekday, or an age such as `2h`.

    With `day_end`, a day means its end.
    """
    word = text.strip().lower()
    days = {"today": now.date(), "yesterday": now.date() - timedelta(days=1)}
    if (weekday := _weekday(word)) is not None:
        back = (now.weekday() - weekday) % 7
        days[word] = now.date() - timedelta(days=back or (7 if word.startswith("last") else 0))
    try:
        if word == "now":
            return now
        if (age := parse_duration(word)) is not None:
            return now - age
        spelled = str(days.get(word, word.upper()))
        moment = datetime.fromisoformat(spelled)
        if day_end and len(spelled) <= len("2027-01-02"):
            moment += timedelta(days=1, microseconds=-1)
        return in_zone(moment, zone)
    except (ValueError, OverflowError):
        raise Invalid(
            f"{one_line(text, 60)!r} is not a time.", "Write 2027-01-02, 2027-01-02T14:00, yesterday, Monday, 2h or 3d."
        ) from None


def parse_deadline(text: str, now: datetime, zone: tzinfo | None) -> datetime:
    """A time to come: a span from now such as `30d`, a time, or a day, which means its end."""
    if (weekday := _weekday(text.strip().lower())) is not None:
        text = str(now.date() + timedelta(days=(weekday - now.weekday()) % 7))
    if (span := parse_duration(text)) is None:
        return parse_when(text, now, zone, day_end=True)
    try:
        return now + span
    except OverflowError:
        raise Invalid(f"{one_line(text, 60)!r} is past the year 9999.", "Give a shorter span.") from None


def parsed_time(value: object) -> datetime | None:
    """Read a time from a file that anyone may have edited. One without an offset is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def has_passed(deadline: str, now: datetime) -> bool:
    """Whether a stored day, or time, is over. A day lasts to its end in the zone of `now`; other text never passes."""
    if not re.match(r"\d{4}-\d\d-\d\d", deadline):
        return False
    try:
        return parse_when(deadline, now, now.tzinfo, day_end=True) <= now
    except Invalid:
        return False
