"""The words that say what a text is about, and how many of them a memory shares."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from memsys.indexing.lexical import terms_of
from memsys.recall.everyday import COMMON, FILLER
from memsys.recall.keywords import CORRECTION_WEIGHT, MAX_KEYWORDS, POSTINGS_BUDGET
from memsys.storage.database import Row
from memsys.text.terms import Term, query_terms, stems, term_key

COMMON_WEIGHT = 0.4
UNSEEN_CHUNKS = 300
"""Rarity is reckoned as if the project had this many more, so that a small one has rare words."""
RARE = 0.75
# Longer texts share words by chance, so past these sizes each shared word counts for less.
USUAL_WEIGHT, USUAL_TERMS = 5.0, 25
MIN_IDENTIFIER_LENGTH = 5
MIN_TYPO_LENGTH = 6
MAX_MISTYPED = 8

_REFERS_BACK = re.compile(r"\b(?:again|it|that|this|them|these|those|too|still|same)\b", re.I)
_OUR_WAY = re.compile(r"\b(?:we|our|should)\b", re.I)
_QUESTION = re.compile(r"^(?:how|what|which|where|when|who|why|should|do|does|is)\b|[?？]", re.I)
_CAMEL_CASE = re.compile(r"\b(?=\w*[a-z][A-Z])\w+")
_JOINED = re.compile(r"[^\W\d][._]\w")
_LONG_WORD = re.compile(rf"[^\W\d_]{{{MIN_TYPO_LENGTH - 1},}}")


class Overlap(NamedTuple):
    weight: float
    """About the number of rare words shared."""
    share: float
    """Of the subject's whole weight."""
    has_rare_word: bool
    has_identifier: bool


def telling_terms(text: str) -> dict[int, Term]:
    """By key. Empty for a follow-up such as "ok, run it again", which names no subject."""
    names = {name.casefold() for name in _CAMEL_CASE.findall(text)}
    terms = {
        term_key(term.text): term._replace(is_identifier=_is_identifier(term, names))
        for term in query_terms(text)
        if term.text not in FILLER
    }
    is_vague = all(_is_common(term) for term in terms.values())
    says_nothing = all(term.text.isascii() and len(term.text) < 2 for term in terms.values())
    follows_up = is_vague and _REFERS_BACK.search(text) and not _OUR_WAY.search(text)
    return {} if says_nothing or follows_up else terms


@dataclass(frozen=True)
class Subject:
    terms: dict[int, Term]
    counts: dict[int, int]
    """How many chunks hold each term that the project knows."""
    weights: dict[int, float]
    """Up to 1, for a rare word."""
    total: float
    maybe_mistyped: list[Term]
    chunks: int
    """In the projects searched."""
    is_about_us: bool
    """With "we" or "should", it asks for what only the project knows."""
    is_question: bool

    @classmethod
    def of(
        cls, text: str, terms: dict[int, Term], counts: dict[int, int], chunks: int
    ) -> "Subject":
        size = chunks + UNSEEN_CHUNKS
        weights = {
            key: min(max(math.log(size / (counts.get(key, 0) + 1)), 0) / math.log(size / 2), 1)
            * (COMMON_WEIGHT if _is_common(term) else 1)
            for key, term in terms.items()
        }
        unknown = [t for key, t in terms.items() if key not in counts and t.text.isalpha()]
        mistyped = [t for t in unknown if len(t.spelling) >= MIN_TYPO_LENGTH and not _is_common(t)]
        total, is_about_us = sum(weights.values()), bool(_OUR_WAY.search(text))
        mistyped, is_question = mistyped[:MAX_MISTYPED], bool(_QUESTION.search(text))
        return cls(terms, counts, weights, total, mistyped, chunks, is_about_us, is_question)

    @cached_property
    def is_vague(self) -> bool:
        return all(map(_is_common, self.terms.values()))

    @cached_property
    def foreign_share(self) -> float:
        """The share of its weight in words that no memory has."""
        foreign = sum(self.weights[key] for key in self.terms.keys() - self.counts.keys())
        return foreign / (self.total + COMMON_WEIGHT)

    def keywords(self) -> dict[int, float]:
        """The rarest known terms, as many as are cheap to look up."""
        chosen: dict[int, float] = {}
        postings = 0
        for key in sorted(self.counts, key=lambda key: -self.weights[key])[:MAX_KEYWORDS]:
            if postings + self.counts[key] <= POSTINGS_BUDGET:
                chosen[key] = self.weights[key]
                postings += self.counts[key]
        return chosen

    def overlap(self, chunk: Row) -> Overlap:
        own = terms_of(chunk)
        shared = self.weights.keys() & own
        weight = sum(self.weights[key] for key in shared)
        weight += CORRECTION_WEIGHT * self._slips(chunk["text"])
        rare = [self.terms[key] for key in shared if self.weights[key] >= RARE]
        by_chance = math.sqrt(max(self.total / USUAL_WEIGHT, 1) * max(len(own) / USUAL_TERMS, 1))
        share = weight / max(self.total, COMMON_WEIGHT)
        return Overlap(weight / by_chance, share, bool(rare), any(t.is_identifier for t in rare))

    def _slips(self, text: str) -> int:
        """How many unknown words are one slip from a word of the text."""
        words = _LONG_WORD.findall(text.casefold()) if self.maybe_mistyped else []
        roots = stems(words)
        return sum(
            _is_a_slip(term.spelling, words) or _is_a_slip(term.text, roots)
            for term in self.maybe_mistyped
        )


def _is_a_slip(typed: str, words: list[str]) -> bool:
    nearest = process.extractOne(typed, words, scorer=OSA.distance, score_cutoff=1)
    return nearest is not None and nearest[0][0] == typed[0]


def _is_common(term: Term) -> bool:
    return term.text in COMMON or len(term.text) <= (3 if term.text.isdigit() else 1)


def _is_identifier(term: Term, names: set[str]) -> bool:
    """The name of a file or a class counts also where it is part of a path."""
    is_name = term.is_identifier or term.spelling in names or bool(_JOINED.search(term.text))
    return is_name and len(term.text) >= MIN_IDENTIFIER_LENGTH
