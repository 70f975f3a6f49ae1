"""The days that a query names: ISO, English and Chinese forms, and words such as "yesterday"."""

import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_FULL_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTH = rf"(?P<name>{_FULL_MONTH}|sept|{'|'.join(_MONTHS)})\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_HAN_NUMBER = "[0-9一二三四五六七八九十]{1,3}"
_NAMED = [
    rf"(?<![\d.]){_YEAR}(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?!\d)",
    rf"(?:{_YEAR} ?[年년] ?)?(?P<month>{_HAN_NUMBER}) ?[月월](?: ?(?P<day>{_HAN_NUMBER}) ?[日号號일])?",
    rf"\b{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?\b",
    rf"\b{_MONTH} {_DAY}\b(?:,? ?{_YEAR}\b)?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}\b",
    rf"(?<![\w.-]){_YEAR}-(?P<month>\d\d)(?![\w.-])",
    # Alone, "may" and "march" are verbs, and a year could be a port.
    rf"\b(?:in|during|of|since|last|this|early|late|mid)[ -](?P<name>{_FULL_MONTH})\b",
    rf"\b(?:in|during|of) {_YEAR}\b",
    rf"(?<!\d){_YEAR} ?[年년]",
]
# Unit, and how many of them back.
_RELATIVE = {
    "day before yesterday|前天|一昨日|позавчера": ("day", 2),
    "yesterday|last night|昨天|昨日|昨晚|어제|вчера": ("day", 1),
    "today|this morning|tonight|今天|今日|오늘|сегодня": ("day", 0),
    "this week|本周|这周|本週|今週|이번 주|이번주|на этой неделе": ("week", 0),
    "last weekend|last week|上周|上週|上个星期|上星期|先週|지난 주|지난주|на прошлой неделе": ("week", 1),
    "this month|本月|这个月|今月|이번 달|이번달|в этом месяце": ("month", 0),
    "last month|上个月|上月|先月|지난 달|지난달|в прошлом месяце": ("month", 1),
    "this year|今年|올해|в этом году": ("year", 0),
    "last year|去年|작년|в прошлом году": ("year", 1),
}
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "ten": 10, "两": 2}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNITS = {"天": "day", "周": "week", "个月": "month", "年": "year"}
_AGO = [
    rf"\b{_COUNT} (?P<unit>day|week|month|year)s? ago\b",
    rf"(?<!\d)(?P<count>{_HAN_NUMBER}|两) ?(?P<unit>{'|'.join(_UNITS)})前",
    rf"\b(?P<span>last|past) (?:{_COUNT} )?(?P<unit>day|week|month)s?\b",
]
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
# Spares most queries the patterns above, which are slow to compile.
_WORTH_A_LOOK = re.compile(r"\d|day|night|morning|week|month|year|ago|[^\0-\x7f]|" + _FULL_MONTH)


_ONLY_OTHER_SCRIPTS = re.compile("[年月]")


class Days(NamedTuple):
    """YYYY-MM-DD at both ends, or MM-DD for any year."""

    first: str
    last: str

    def holds(self, day: str) -> bool:
        return self.first <= day[-len(self.first) :] <= self.last


def named_days(query: str, today: date) -> tuple[list[Days], str]:
    """The days, and the query without the words that only named them relative to today."""
    if not _WORTH_A_LOOK.search(query.lower()):
        return [], query
    found: list[Days] = []
    rest, lowered = query, query.lower()
    names_month = any(month in lowered for month in _MONTHS)

    def take(pattern: str) -> Iterator[re.Match[str]]:
        nonlocal rest
        if (_ONLY_OTHER_SCRIPTS.search(pattern) and rest.isascii()) or ("<name>" in pattern and not names_month):
            return iter(())
        matches = list(re.finditer(pattern, rest, re.IGNORECASE))
        rest = re.sub(pattern, " ", rest, flags=re.IGNORECASE) if matches else rest
        return iter(matches)

    for words, (unit, back) in _RELATIVE.items():
        if present := "|".join(word for word in words.split("|") if word in lowered):
            found += [_period(today, unit, back) for _ in take(rf"(?<![a-zа-я_])(?:{present})(?![a-zа-я_])")]
    for pattern in _AGO:
        found += [_counted_back(match, today) for match in take(pattern)]
    for match in take(rf"\b(?:last|on) ({'|'.join(_WEEKDAYS)})\b"):
        found.append(_period(today, "day", (today.weekday() - _WEEKDAYS.index(match[1].casefold()) - 1) % 7 + 1))
    for pattern in _NAMED:
        found += filter(None, map(_named, take(pattern)))
    return found[:8], rest


def _named(match: re.Match[str]) -> Days | None:
    parts = match.groupdict()
    month = _MONTHS.index(parts["name"][:3].casefold()) + 1 if parts.get("name") else _number(parts.get("month"))
    day, year = _number(parts.get("day")), f"{parts['year']}-" if parts.get("year") else ""
    if month > 12 or day > 31:
        return None
    return Days(f"{year}{month or 1:02}-{day or 1:02}", f"{year}{month or 12:02}-{day or 31:02}")


def _number(text: str | None) -> int:
    if not text or text.isdecimal():
        return int(text or 0)
    if text.lower() in _COUNTS:
        return _COUNTS[text.lower()]
    tens, ten, ones = text.rpartition("十")
    digit = {char: value for value, char in enumerate("一二三四五六七八九", 1)}
    return (10 * digit.get(tens, 1) if ten else 0) + digit.get(ones, 0)


def _counted_back(match: re.Match[str], today: date) -> Days:
    count, unit = _number(match["count"]) or 1, _UNITS.get(match["unit"], match["unit"].casefold())
    if match.groupdict().get("span"):
        return Days(str(today - timedelta(days=count * {"day": 1, "week": 7, "month": 31}[unit])), str(today))
    return _period(today, unit, count)


def _period(today: date, unit: str, back: int) -> Days:
    if unit == "year":
        return Days(f"{today.year - back:04}-01-01", f"{today.year - back:04}-12-31")
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return Days(f"{year:04}-{month + 1:02}-01", f"{year:04}-{month + 1:02}-31")
    first = today - timedelta(days=back if unit == "day" else today.weekday() + 7 * back)
    return Days(str(first), str(first + timedelta(days=0 if unit == "day" else 6)))
