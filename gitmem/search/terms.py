"""Text to terms. SQLite's own tokeniser cannot split Chinese, stem, or keep `C++` and `1.20.3` whole."""

import re
from functools import cache, lru_cache
from typing import Any

from gitmem.base.text import normalized
from gitmem.search.irregular import BASE_FORM

# Marks a term that is a whole identifier, such as =retry_count.
WHOLE = "="
# Marks a word that was derived from its stem, and follows that stem, as in ~disabl~disabilit.
DERIVED = "~"
TOKEN_CHARACTERS = "=+#._-/:@~"

# Scripts without spaces between words, or with particles joined on: Han, kana, Hangul, Thai, Lao, Myanmar, Khmer.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff"
    "\uac00-\ud7a3\uf900-\ufaff\U00020000-\U000323af"
)
_IDENTIFIER = r"({word}(?:[_./:@-]{{1,3}}{word})*+(?:\+\+|#)?)"
_ASCII_RUN = re.compile("()" + _IDENTIFIER.format(word="[A-Za-z0-9]++") + "()")
# Python's \w leaves out the vowel signs of Indic scripts. Compiled on first use, since wide ranges take milliseconds.
_WORD = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0971-\u0dff])++"
_ANY_RUN = f"([{_UNSPACED}]+)|{_IDENTIFIER.format(word=_WORD)}|([\u2600-\u27bf\U0001f300-\U0001faff])"
_PLAIN_WORD = re.compile(r"([A-Za-z][a-z]*)[.,;:!?]?")
_LONG_WORD = re.compile(r"\b[A-Za-z]{6,40}\b")
_INFLECTION = re.compile(r"(?:ies|ied|ings?|ed|es|[sey])$")
_CONNECTOR = re.compile(r"[_./:@-]+")
_CAMEL = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ACCENTS = re.compile("(?<![\u0438\u0418])[\u0300-\u036f]|[\u0591-\u05c7\u064b-\u065f\u0670\xad\u200b-\u200f]")
_LETTERS = str.maketrans({"đ": "d", "ł": "l", "ø": "o", "æ": "ae", "œ": "oe", "ı": "i", "ð": "d", "þ": "th"})
_STEMMERS = (
    (0x24F, "english"),
    (0x3FF, "greek"),
    (0x52F, "russian"),
    (0x5FF, ""),
    (0x6FF, "arabic"),
    (0x8FF, ""),
    (0x97F, "hindi"),
)
_LONGEST_TERM = 100


def terms_of(text: str) -> str:
    """Terms with a space before and after each, so that one can be counted with str.count."""
    return f" {' '.join(filter(None, map(expand, text.split())))} "


def expand(token: str) -> str:
    """The terms of a piece of text without white space."""
    return _expand_cached(token) if len(token) < 32 else _expand(token)


def derived_forms(text: str) -> list[str]:
    """The stemmer takes "disability" and "disable" for one word. These terms tell them apart again."""
    return list(filter(None, map(_derived_form, _LONG_WORD.findall(text))))


@lru_cache(maxsize=40_000)
def _derived_form(word: str) -> str:
    word = word.lower()
    stem, uninflected = _stem(word), _INFLECTION.sub("", word)
    # One more letter may be only a doubled one, as in "running".
    return (
        f"{DERIVED}{stem}{DERIVED}{uninflected}" if len(uninflected) > len(stem) + 1 and word not in BASE_FORM else ""
    )


def is_unspaced(term: str) -> bool:
    return not term.isascii() and bool(unspaced_runs(term))


def unspaced_runs(text: str) -> list[str]:
    return [] if text.isascii() else re.findall(f"[{_UNSPACED}]+", normalized("NFKC", text))


def run_terms(run: str) -> list[str]:
    """Each character, and each pair, in reading order."""
    return [run[at // 2 : at // 2 + 1 + at % 2] for at in range(2 * len(run) - 1)]


def _expand(token: str) -> str:
    if plain := _PLAIN_WORD.fullmatch(token):  # as most are; the rest of this would give the same, slowly
        return _stem(plain[1])
    if not token.isascii():
        token = normalized("NFC", _ACCENTS.sub("", normalized("NFKD", token)))
    terms: list[str] = []
    for run, identifier, emoji in _ASCII_RUN.findall(token) if token.isascii() else re.findall(_ANY_RUN, token):
        terms += run_terms(run) if run else [emoji] if emoji else _identifier_terms(identifier)
    return " ".join(terms)


_expand_cached = lru_cache(maxsize=40_000)(_expand)


def _identifier_terms(identifier: str) -> list[str]:
    words = _CONNECTOR.split(identifier)
    if len(words) == 1:
        return _word_terms(identifier)
    folded = identifier.casefold()
    wholes = dict.fromkeys([folded, *(part for part in folded.split("/") if _CONNECTOR.search(part.strip(":")))])
    first, *rest = map(_word_terms, words)
    # Between the parts, so that `retry_count` does not read as the phrase "retry count".
    return [*first, *(WHOLE + whole for whole in wholes if len(whole) <= _LONGEST_TERM), *(t for w in rest for t in w)]


def _word_terms(word: str) -> list[str]:
    mixed = word.isascii() and word.isalnum() and len(word) < 32 and not word.isdigit()
    parts = _CAMEL.findall(word) if mixed and not (word.isalpha() and (word.islower() or word.istitle())) else []
    return [_stem(word), *map(_stem, parts)] if 1 < len(parts) <= 6 else [_stem(word)]


def _stem(word: str) -> str:
    folded = word[:_LONGEST_TERM].casefold().translate(_LETTERS)
    folded = BASE_FORM.get(folded, folded)
    stemmer = _stemmer_for(folded[0])
    return str(stemmer.stemWord(folded) or folded) if stemmer else folded


@cache
def _stemmer_for(first_letter: str) -> Any:
    language = next((name for last, name in _STEMMERS if ord(first_letter) <= last), "")
    return _stemmer(language) if language else None


@cache
def _stemmer(language: str) -> Any:
    import snowballstemmer  # which is PyStemmer, where that could be installed

    return snowballstemmer.stemmer(language)
