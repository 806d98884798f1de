"""Puts stored text into a Markdown file as plain words."""

import re

# Also Obsidian's tags, highlights, comments and formulas. Without its colon, a URL is no link.
_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~=$%!:]")


def plain_markdown(text: str) -> str:
    """For the rest of a line."""
    printable = "".join(sign if sign.isprintable() else " " for sign in text)
    return _MARKUP.sub(r"\\\g<0>", " ".join(printable.split()))
