"""A shop's HTML as the text that a customer would read."""

import html
import re

import nh3

BLOCK_END = re.compile(r"<(?=br\b|/(?:p|div|li|tr|h\d)\b)", re.IGNORECASE)


def plain_text(markup: str) -> str:
    """It has a line for each paragraph."""
    if "<" in markup:
        markup = nh3.clean(BLOCK_END.sub("\n<", markup), tags=set())
    lines = map(str.strip, html.unescape(markup).splitlines())
    return "\n".join(filter(None, lines))
