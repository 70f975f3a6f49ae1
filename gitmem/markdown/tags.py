"""Tags: those in a note's metadata, and #tags in its text, in any script."""

import re
import unicodedata

from gitmem.rules.paths import fold

# Code and links' anchors come first, so that a # in them is passed over.
_TAG_OR_CODE = re.compile(
    r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]*`|\]\(#|(?<![^\s(（，。、])#(?P<word>[^\s#`（，。、]{1,100})",
    re.MULTILINE | re.DOTALL,
)
# Besides letters and digits: joiners, which emoji and Persian need; and what may stand between the parts of a tag.
_INSIDE = "\u200c\u200d_/-"
_SKIN_TONES = "🏻🏼🏽🏾🏿"


def tags_in(content: str, listed: list[str]) -> list[str]:
    written = [_leading_tag(found["word"] or "") for found in _TAG_OR_CODE.finditer(content)] if "#" in content else []
    return list(dict.fromkeys(filter(None, map(plain, [*listed, *written]))))


def plain(tag: str) -> str:
    return tag.strip().lstrip("#").strip("/")


def can_be_written(tag: str) -> bool:
    return bool(tag) and tags_in(f"#{tag}", []) == [tag]


def renamed(tag: str, old: str, new: str) -> str:
    """A tag, after `old` and those below it have become `new`. Letter case does not count."""
    parts, depth = plain(tag).split("/"), old.count("/") + 1
    return "/".join([new, *parts[depth:]]) if fold("/".join(parts[:depth])) == fold(old) else tag


def renamed_in_text(content: str, old: str, new: str) -> str:
    def with_new_name(found: re.Match[str]) -> str:
        tag = _leading_tag(found["word"] or "").rstrip("/")
        return f"#{renamed(tag, old, new)}{found['word'][len(tag) :]}" if tag else found[0]

    return _TAG_OR_CODE.sub(with_new_name, content)


def without_tags(content: str) -> str:
    return _TAG_OR_CODE.sub(
        lambda found: "#" + word[len(_leading_tag(word)) :] if (word := found["word"]) else found[0], content
    )


def _leading_tag(word: str) -> str:
    """The tag that a word after a # starts with. A number alone is none, as in "issue #12"."""
    end = 0
    while end < len(word) and _belongs(word, end):
        end += 1
    return "" if word[:end].isdigit() else word[:end]


def _belongs(word: str, at: int) -> bool:
    kind = unicodedata.category(word[at])
    if kind[0] in "LN" or kind == "So":
        return True
    if word[at] in "'’":  # as in п'ятниця, but not in #ada's
        return at > 0 and word[at + 1 : at + 2].isalpha() and not re.match(r"s\b", word[at + 1 :])
    return at > 0 and (kind[0] == "M" or word[at] in _INSIDE + _SKIN_TONES)
