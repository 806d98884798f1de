"""Notices when an open issue is said to be dealt with."""

import re

from memsys.observer import markers
from memsys.observer.chatter import topics
from memsys.observer.echoes import NEGATION, terms, values
from memsys.observer.extraction import is_asserted
from memsys.observer.layout import Block, sentences

SHARE_NAMED = 0.7

_DEALT_WITH = re.compile(
    r"^\W*(?:(?:I|we)(?:'ve| have)? (?:now |also )?)?(?:fixed|resolved|implemented|added|finished) "
    r"|\b(?:is|are|has been|have been) (?:now )?(?:fixed|resolved|implemented|done|passing)\b"
    r"|\bnow (?:pass|work|handle|support)|\b(?:passes|works) (?:now|again)\b",
    re.IGNORECASE,
)
_STILL_OPEN = re.compile(rf"{NEGATION}|\b(?:still|yet|until|once|when|todo|partly|but)\b", re.I)
_OF_ANY_ISSUE = terms(
    """todo fixme open known issue question bug remaining work left follow failing fails broken
    missing unresolved flaky fix fixed add implement implemented done yet later come back ci"""
)


def closings(message: list[Block]) -> list[frozenset[str]]:
    """The terms of each sentence that reports finished work."""
    return [
        terms(sentence.text)
        for block in message
        if block.form == "prose"
        for sentence in sentences(block.text)
        if _DEALT_WITH.search(sentence.masked)
        and is_asserted(sentence)
        and not (_STILL_OPEN.search(sentence.masked) or markers.CONDITION.search(sentence.masked))
    ]


def closes(reports: list[frozenset[str]], issue: str) -> bool:
    trouble = re.split(r"[;.] ", issue.rpartition(", but ")[2])[0]
    subject = (terms(trouble) & topics(trouble)) - _OF_ANY_ISSUE
    return len(subject) >= 2 and any(
        values(trouble) & subject <= report and len(subject & report) >= SHARE_NAMED * len(subject)
        for report in reports
    )
