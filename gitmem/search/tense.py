"""What the wording of a note, or of a question, says about time. These are hints for ranking, and for English only."""

import re

_ONE_FACT_CHARS = 400
_CHANGE = re.compile(
    r"(?i)\b(?:now|no longer|no more|any ?more|instead|mov(?:ed|ing)|switched|replace[sd]|migrated|converted|changed"
    r"|renamed|upgraded|raised|lowered|bumped|retired|dropped|removed|deleted|gone|previous(?:ly)?|former(?:ly)?|earlier"
    r"|old|used to|as of|from (?:today|now|here)|these days|t(?:aken|ook) over|in favou?r of|correction)\b"
)
_PAST_VERB = r"(?:\w+[^e\W]ed|built|wrote|ran|made|went|got|spent|took|found|rebuilt|rewrote|reran|broke|drew|gave)"
_STARTS_IN_THE_PAST = re.compile(rf"(?i)\W*(?:(?:I|we) )?{_PAST_VERB} ")
_SAYS_HOW_THINGS_ARE = re.compile(
    r"(?i)\b(?:is|are|has|have|must|should|needs?|never|always|only|uses?|don't|do not|does|now|no longer|instead"
    r"|because|so|from (?:today|here))\b|`"
)
_ASKS_OF_THE_PAST = re.compile(
    rf"(?i)\b(?:did|was|were|been|done|ago|last|recent(?:ly)?|history)\b|^\W*(?:who |what )?{_PAST_VERB} "
)


def announces_change(text: str) -> bool:
    """In a long text, a word such as "now" says nothing of the whole."""
    return len(text) <= _ONE_FACT_CHARS and bool(_CHANGE.search(text)) and not only_reports_work(text)


def only_reports_work(text: str) -> bool:
    """As "Fixed a typo in the banner" does. It stays true, and is seldom the answer to how things are."""
    return bool(_STARTS_IN_THE_PAST.match(text)) and not _SAYS_HOW_THINGS_ARE.search(text)


def asks_of_the_past(question: str) -> bool:
    return bool(_ASKS_OF_THE_PAST.search(question))
