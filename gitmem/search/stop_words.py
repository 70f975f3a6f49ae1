"""Words that say little about what a query is after. They are dropped from queries only, never from the index."""

import re

_ENGLISH = """
a about after all also am an and any are as at be been before being both but by can could d did do does doing during
each for from had has have having he her here hers him his how i if in into is it its just ll m many me might more
most much my of on or other our re s shall she should so some such t than that the their them then there these they
this those to too us ve very was we were what when where which while who whom whose why will with would you your
"""
_RUSSIAN = """
а без бы был была были было в во вы где да для до его ее если есть же за и из или им их к как какая какие каких
какого какое какой каком когда кто ли мы на над не него о об он она они оно от по под почему при с сколько со так
также то у чем чего что это этот я
"""
# German, Spanish, French, Italian, Portuguese, Dutch, Romanian, Polish, Turkish and Vietnamese. Some are English
# words too, so they count only in a query that is plainly in one of these languages.
_OTHER_LATIN = """
der die das den dem des ein eine einer einen ist sind war wurde wurden hat wer wie wo wann warum welche welcher welches
welchen viele von mit für und im zu auf el la los las un una es son fue era qué quién cuál cuáles cuándo dónde cómo
cuánto cuántos cuántas que de del en por para con se y le les une est sont qui quel quelle quels quand où comment
pourquoi combien du dans pour avec et il lo gli che chi quale quando dove perché di della è os um uma qual quem onde
quantos da dos em foi het een wat waar welke hoe van ce cine când unde câte câți care fost este în co kto gdzie kiedy
ile jaki jest się ne nedir kim kimdir hangi nerede nasıl neden kaç bir ve için gì ai nào đâu bao nhiêu là của được
"""
_ALWAYS = frozenset((_ENGLISH + _RUSSIAN).split())
_FOREIGN = frozenset(_OTHER_LATIN.split())
# Question words of languages that are written without spaces.
_UNSPACED = re.compile("为什么|什么|怎么|怎样|如何|哪里|哪些|哪个|多少|是否|ですか|ますか|무엇|[吗呢哪谁]")
_PUNCTUATION = '?!.,;:"()¿¡«»'


def is_english(text: str) -> bool:
    letters = [letter for letter in text if letter.isalpha()]
    return sum(letter > "\u024f" for letter in letters) * 10 <= len(letters) and not _is_other_latin(_words(text), text)


def without_stop_words(text: str) -> str:
    words = _words(text)
    stops = _ALWAYS | _FOREIGN if _is_other_latin(words, text) else _ALWAYS
    return " ".join(word for word in words if word.strip(_PUNCTUATION).lower() not in stops or word in ("IT", "US"))


def _words(text: str) -> list[str]:
    return _UNSPACED.sub(" ", text).replace("'", " ").replace("’", " ").split()


def _is_other_latin(words: list[str], text: str) -> bool:
    plain = {word.strip(_PUNCTUATION).lower() for word in words}
    foreign = len(plain & _FOREIGN)
    return foreign + (not text.isascii()) >= 2 and foreign >= len(plain & _ALWAYS)
