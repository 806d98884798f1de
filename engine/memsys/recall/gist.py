"""The part of a long prompt to embed. The whole would be slow, and close to nothing."""

import re

from memsys.recall.everyday import COMMON, FILLER
from memsys.text.terms import query_terms

MAX_CHARACTERS = 300

_BREAK = re.compile(r"(?<=[.!?]) +|(?<=[。！？])|\n")
_ERROR_OR_QUESTION = re.compile(r"(?:error|exception|fatal|panic)\b.{12}|[?？]$", re.IGNORECASE)


def gist(text: str) -> str:
    """Errors and questions first, then what has most rare words. Code and stack frames last."""
    if len(text) <= MAX_CHARACTERS:
        return text
    parts = [part for part in dict.fromkeys(_BREAK.split(text)) if part.strip()]
    chosen: set[str] = set()
    room = MAX_CHARACTERS
    for part in sorted(parts, key=_worth, reverse=True):
        if chosen and (len(part) > room or part[0].isspace()):
            break
        chosen.add(part)
        room -= len(part) + 1
    return " ".join(part.strip() for part in parts if part in chosen)[:MAX_CHARACTERS]


def _worth(part: str) -> tuple[bool, bool, int]:
    words = {term.text for term in query_terms(part) if term.text.isalpha()} - FILLER - COMMON
    return not part[0].isspace(), bool(_ERROR_OR_QUESTION.search(part)), len(words)
