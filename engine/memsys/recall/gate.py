"""How far a memory is above the bar for being shown unasked. Below zero, it is not shown.

The unit is that of `Yardstick.closeness`.
"""

import math
import re

from memsys.recall.subject import Overlap, Subject, telling_terms

BAR = 3.0
# The more memories there are, the closer the nearest comes by chance, and the more it means that
# none of them has a word of the text.
BAR_PER_TENFOLD, FOREIGN_PER_TENFOLD = 0.42, 0.5
FOR_NO_RARE_WORD = 1.0
FOR_A_ROUTINE_ORDER = 1.0
FOR_A_TURN = 0.6
FOR_ASKING_OUR_WAY = 0.5
PER_WORD, PER_RARE_WORD = 0.5, 2.0
FIRST_WORD_DISCOUNT = 0.8
"""One shared word is often chance, and the cosine has counted it already."""
MAX_RARE_WORDS = 3.0
FOR_AN_IDENTIFIER = 1.5
WORDS_BAR, WORDS_BAR_PER_TENFOLD = 1.25, 0.27
SHARE_OF_A_SEARCH = 0.7
NEAR_THE_BEST = 3.0
LEEWAY = 1.0
"""Once one memory is over the bar, its close rivals may be this far under it."""

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_ASKS = re.compile(
    r"(?:(?:ok|okay|now|then|also|and|so|next|please|just|let's)\b[ ,]*)*"
    r"(?:(?:can|could|would|will) you|how|why|what|where|which|who|is|are|does|add|build|change"
    r"|check|create|debug|delete|explain|find|fix|help|implement|investigate|look|make(?! sure)"
    r"|move|refactor|remove|rename|review|run|show|tell|try|update|write)\b(?![.:/-]\S)|.*[?？]$",
    re.IGNORECASE,
)
_TELLS = re.compile(r"\b(?:always|never|because|remember|decided|from now on|note that)\b", re.I)


def by_meaning(closeness: float, overlap: Overlap, subject: Subject, is_turn: bool) -> float:
    words = min(max(overlap.weight - FIRST_WORD_DISCOUNT, 0), MAX_RARE_WORDS)
    score = closeness + PER_RARE_WORD * words + FOR_AN_IDENTIFIER * overlap.has_identifier
    score += PER_WORD * min(overlap.weight, MAX_RARE_WORDS)
    score += FOR_ASKING_OUR_WAY * subject.is_about_us
    per_tenfold = BAR_PER_TENFOLD + FOREIGN_PER_TENFOLD * subject.foreign_share
    bar = BAR + per_tenfold * math.log10(subject.chunks)
    bar += FOR_A_ROUTINE_ORDER * (subject.is_vague and not subject.is_question)
    return score - bar - FOR_NO_RARE_WORD * subject.is_vague - FOR_A_TURN * is_turn


def by_words(overlap: Overlap, subject: Subject) -> float:
    """For when the text or the memory has no vector."""
    bar = WORDS_BAR + WORDS_BAR_PER_TENFOLD * math.log10(subject.chunks)
    return _word_score(overlap) - PER_RARE_WORD * bar


def as_a_search(overlap: Overlap) -> float:
    """The memory must have a rare identifier of the search, or most of its words and a rare one."""
    is_match = overlap.has_rare_word and overlap.share >= SHARE_OF_A_SEARCH
    return _word_score(overlap) if is_match or overlap.has_identifier else -math.inf


def tells_nothing(turn: str, text: str, subject: Subject) -> bool:
    """Whether a user's turn is only questions and orders, or only repeats the present text."""
    is_question = "?" in text  # which can hold every word of its answer
    if not is_question and telling_terms(turn).keys() <= subject.terms.keys():
        return True
    sentences = filter(None, _SENTENCE_END.split(turn.strip()))
    return not _TELLS.search(turn) and all(_ASKS.match(sentence) for sentence in sentences)


def _word_score(overlap: Overlap) -> float:
    return PER_RARE_WORD * (overlap.weight + overlap.share + overlap.has_identifier)
