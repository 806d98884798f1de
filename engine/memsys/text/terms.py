"""Turns text into the terms of the lexical index.

Stored postings were made by these rules: a change to them needs a migration that reindexes.
"""

import hashlib
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex
import Stemmer

from memsys.text.cleaning import unicode_form

MAX_TERM_LENGTH = 200

STOP_WORDS = frozenset(
    """a about above after again against all also am an and any are as at be because been before
    being below between both but by can cannot could did do does doing done down during each few
    for from further had has have having he her here hers herself him himself his how i if in into
    is it its itself just me might more most must my myself no nor not now of off on once only or
    other our ours ourselves out over own same shall she should so some such than that the their
    theirs them themselves then there these they this those through to too under until up us very
    was we were what when where which while who whom whose why will with would you your yours
    yourself yourselves""".split()
)

# Scripts written without spaces; Hangul has spaces but glues its particles to words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{UNSPACED}]]++"
_TOKEN = regex.compile(
    rf"(?P<run>[{UNSPACED}]++)|{_WORD}(?:(?:::|[-./:@]){_WORD})*+(?:(?<=\b\p{{L}})(?:\+\+|#))?",
    regex.V1,
)
_CONTRACTION = regex.compile(r"\b\p{L}{1,7}n['’]t\b|(?<=\p{L})['’](?:s|re|ve|ll|d|m)\b", regex.I)
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{Mn}+")
_SEGMENT_BREAK = regex.compile(r"[/:@]+")
_WORD_BREAK = regex.compile(r"[-./:@_]+")
_CAMEL_BREAK = regex.compile(r"(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")
_IDENTIFIER = regex.compile(r"[_./:@]|\p{Ll}\p{Lu}|\p{L}-?\p{N}|\p{N}\p{L}+\p{N}|\p{N}{5}")

_per_thread = threading.local()


class Term(NamedTuple):
    text: str
    spelling: str
    """The word before stemming."""
    is_identifier: bool = False


def document_terms(text: str) -> Iterator[Term]:
    return _terms(text, single_characters=True)


def query_terms(text: str) -> Iterator[Term]:
    return _terms(text, single_characters=False)


@lru_cache(maxsize=20_000)
def term_key(term: str) -> int:
    """The 64-bit number that stands for a term in the index."""
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8).digest(), signed=True)


def stems(words: list[str]) -> list[str]:
    if not hasattr(_per_thread, "stemmer"):  # a stemmer is not thread-safe
        _per_thread.stemmer = Stemmer.Stemmer("english", 0)
    stemmed: list[str] = _per_thread.stemmer.stemWords(words)
    return stemmed


def _terms(text: str, single_characters: bool) -> Iterator[Term]:
    for match in _TOKEN.finditer(_CONTRACTION.sub("", _without_accents(text))):
        if run := match["run"]:
            yield from _character_grams(run, single_characters)
        else:
            yield from _token_terms(match[0][:MAX_TERM_LENGTH])


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicode_form("NFC", _LATIN_ACCENT.sub("", unicode_form("NFKD", text)))


def _character_grams(run: str, single_characters: bool) -> Iterator[Term]:
    grams = [run[start : start + 2] for start in range(len(run) - 1)]
    if single_characters or not grams:
        grams += run
    return (Term(gram, gram) for gram in grams)


@lru_cache(maxsize=20_000)
def _token_terms(token: str) -> tuple[Term, ...]:
    """A word's stem; or an identifier whole, by path segment and by word."""
    if not token.strip("_"):
        return ()
    words = [word for word in _WORD_BREAK.split(token) if word]
    parts = [part for word in words for part in _CAMEL_BREAK.split(word) if part]
    if parts == [token]:
        return tuple(_word_term(token, bool(_IDENTIFIER.search(token))))
    compounds = dict.fromkeys([token, *_SEGMENT_BREAK.split(token), *words])
    terms = [
        term
        for compound in compounds
        if compound not in parts
        for term in _word_term(compound, compound == token and bool(_IDENTIFIER.search(token)))
    ]
    return (*terms, *(term for part in parts for term in _word_term(part, False)))


def _word_term(word: str, is_identifier: bool) -> list[Term]:
    spelling = word.casefold()
    if spelling in STOP_WORDS:
        return []
    return [Term(stems([spelling])[0] if spelling.isalpha() else spelling, spelling, is_identifier)]
