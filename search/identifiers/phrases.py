"""Runs of words, in a form that spacing, punctuation and common misreads do not change."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# A comma or a full stop ends a word, as in "No.48213", unless it is a decimal one.
WORD = re.compile(r"(?:[^\s,.:;()\[\]#|=]|(?<=\d)[,.](?=\d))+")
# Everything but letters, digits, decimal points and line ends.
PUNCTUATION = re.compile(r"[^\w.\n]|_|(?<!\d)\.|\.(?!\d)")
MISREADS = str.maketrans("oilsbzμ", "011582u")
LOOK_ALIKES = frozenset("oilsbz01582")
MOST_WORDS = 4


class Phrase(NamedTuple):
    # As it is written.
    text: str
    squeezed: str
    # The least probability among its characters, apart from those whose misreading does no harm.
    certainty: float


def squeezed(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).casefold().replace(",", ".")
    return PUNCTUATION.sub("", plain).translate(MISREADS)


def phrases(text: str, chances: Sequence[float] = ()) -> Iterator[Phrase]:
    """Each word, and each run of a few. Text that was read has a chance for each character."""
    words = list(WORD.finditer(text))
    for first, word in enumerate(words):
        for last in words[first : first + MOST_WORDS]:
            span = slice(word.start(), last.end())
            telling = (
                chance
                for character, chance in zip(text[span], chances[span], strict=False)
                if character.isalnum() and character.casefold() not in LOOK_ALIKES
            )
            if form := squeezed(text[span]):
                yield Phrase(text[span], form, min(telling, default=1))


def digits_in(text: str) -> int:
    return sum(character.isdigit() for character in text)
