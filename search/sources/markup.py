"""A shop's HTML as the text that a customer would read."""

import html
import re

import nh3

BLOCK_END = re.compile(r"<(?=br\b|/(?:p|div|li|tr|h\d)\b)", re.IGNORECASE)
WITHOUT_TAGS = nh3.Cleaner(tags=set())
ENTITY = re.compile(r"&#?\w+;")
TAG = re.compile(
    r"</?(p|br|div|span|ul|ol|li|b|i|u|a|em|strong|h\d|table|img)\b[^<>]*>", re.IGNORECASE
)


def without_entities(text: str) -> str:
    """Only whole ones are replaced, so that "R&D&copy" stays as it is."""
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def readable(text: str) -> str:
    """For a text that may or may not be HTML. "<5 mm" is none."""
    return plain_text(text) if TAG.search(text) else without_entities(text)


def plain_text(markup: str) -> str:
    """It has a line for each paragraph."""
    if "<" in markup:
        markup = WITHOUT_TAGS.clean(BLOCK_END.sub("\n<", markup))
    lines = map(str.strip, html.unescape(markup).splitlines())
    return "\n".join(filter(None, lines))
