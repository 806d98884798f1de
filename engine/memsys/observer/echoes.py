"""Tells whether a sentence only repeats a known text. In doubt it is new, so no change is lost."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from memsys.observer.layout import sentences
from memsys.text.conflicts import disagreement
from memsys.text.terms import document_terms, stems

LONGEST_KNOWN = 20_000
SHORT_TEXT = 400
MOST_ADDED = 0.25

NEGATION = r"\b(?:not|no|never|without|cannot|avoid\w*|stop|against|nor|none)\b|n['’]t\b"
# What is denied or turned down, up to the end of its clause.
_DENIED = re.compile(
    rf"(?:{NEGATION}|\b(?:instead of|rather than|over|from(?= \S+ to )))"
    r"(.{0,200}?)(?=[,;:(]|\.(?:\s|$)|$|\s(?:because|since|but|so|for|to|as|and)\s)",
    re.IGNORECASE | re.MULTILINE,
)
_CITATION = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?:\b(?:memory|id):? |\[)[0-9a-f]{8}\b"
    r"|\b\d+ ?[a-z]{1,7} ago\b|\b(?:last|previous|earlier) (?:time|session|conversation)\b",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(r"[,;.] | and ")
_NAME = re.compile(r"(?<=[\w,] )[`*]*([A-Z][\w+#-]+)|`([^`\s]+)`")
# A retelling may add, drop or swap these, and say the same.
_INTERCHANGEABLE = frozenset(
    stems(
        """according actually agree agreed already always apparently available avoid based called
        choice choose chose chosen confirm context correct currently decide decision earlier
        establish existing expose fact found get given go going got handle happen held help host
        indeed instead just keep kept know known let like listen live locate look made make mean
        memory memsys mention mind must need never note noted opt per pick place plan prefer
        preference previous previously prior project put quick rather reachable really reason
        recall record rely remember remind reminder right run said save say see seem serve set
        settle show since sit specifically state stay stick still store sure take team tell thing
        told use user usual via want way well went without work yes""".split()
    )
)


@dataclass(frozen=True)
class _Gist:
    text: str
    terms: frozenset[str]
    denied: frozenset[str]
    values: frozenset[str]
    """Numbers, identifiers and names."""


class Known:
    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._by_term: defaultdict[str, list[_Gist]] = defaultdict(list)
        for text in texts:
            self.add(text)

    def add(self, text: str) -> None:
        parts = [sentence.text for sentence in sentences(text[:LONGEST_KNOWN])]
        joined = [text] if len(text) <= SHORT_TEXT else map("".join, pairwise(parts))
        for gist in map(_gist, dict.fromkeys([*parts, *joined])):
            for term in gist.terms:
                self._by_term[term].append(gist)

    def has(self, sentence: str) -> bool:
        if not self._by_term:
            return False
        said = _gist(_CITATION.sub("", sentence))
        # A repeat adds few terms, so one of these rarest is in what it repeats.
        holders = sorted((self._by_term.get(term, []) for term in said.terms), key=len)
        rarest = holders[: int(MOST_ADDED * len(holders)) + 1]
        return any(_repeats(said, known) for gists in rarest for known in gists)


def terms(text: str) -> frozenset[str]:
    """The stems that say what a text is about."""
    return frozenset(term.text for term in document_terms(text)) - _INTERCHANGEABLE


def values(text: str) -> frozenset[str]:
    """The terms that are numbers, identifiers or names."""
    names = " ".join(match[1] or match[2] for match in _NAME.finditer(text))
    exact = (t.text for t in document_terms(text) if t.is_identifier or not t.text.isalpha())
    return terms(names).union(exact)


def denied(text: str) -> frozenset[str]:
    return terms(" ".join(_DENIED.findall(re.sub(rf"(?i)({NEGATION}) to\b", r"\1", text))))


def _gist(text: str) -> _Gist:
    return _Gist(text.strip(), terms(text), denied(text), values(text))


def _repeats(said: _Gist, known: _Gist) -> bool:
    shared, added = said.terms & known.terms, said.terms - known.terms
    if not shared or (len(shared) == 1 and said.terms != known.terms):
        return False
    replaces = added and known.terms - said.terms
    if replaces or added & said.values or len(added) > MOST_ADDED * len(said.terms):
        return False
    if said.denied & shared != known.denied & shared:
        return False
    if _is_negated(said) != _is_negated(known) and said.terms == known.terms:
        return False
    if _moves_a_number(said, known):
        return False
    return disagreement(said.text, known.text) not in ("polarity", "number")


def _moves_a_number(said: _Gist, known: _Gist) -> bool:
    """As from "the API is on 80 and the worker on 90" to "the API is on 90"."""
    old, new = (list(map(terms, _CLAUSE_BREAK.split(gist.text))) for gist in (known, said))
    numbers = {term for term in known.terms if term[0].isdigit()}
    return len(numbers) > 1 and any(
        clause - numbers and not any(number in each and each & clause - numbers for each in old)
        for clause in new
        for number in clause & numbers
    )


def _is_negated(gist: _Gist) -> bool:
    return bool(gist.denied or re.search(NEGATION, gist.text, re.IGNORECASE))
