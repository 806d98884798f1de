"""Picks the sentences that best stand for some texts. It writes no word of its own."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from memsys.observer.echoes import NEGATION, terms
from memsys.observer.layout import BULLET, sentences

SAID_ALREADY = 0.3
"""What is left of a term's weight once a picked sentence has it."""
RULE_BONUS = 1.5

_RULE = re.compile(r"\b(?:always|never|must|should|prefer|avoid|use|run|before|after)\b", re.I)
_NEGATION = re.compile(NEGATION, re.IGNORECASE)


class Extract(NamedTuple):
    source: int
    """Its text's place among those given."""
    place: int
    text: str
    is_cut: bool = False


def pick(texts: Sequence[str], room: int, most: int, rules_first: bool = False) -> list[Extract]:
    """In their own order. With a line break between two, they have at most `room` characters."""
    left = {
        Extract(source, place, text): said
        for source, whole in enumerate(texts)
        for place, sentence in enumerate(sentences(whole))
        if (said := _said(text := _plain(sentence.text)))
    }
    holders = {(each.source, term) for each, said in left.items() for term in said}
    weights: dict[str, float] = dict(Counter(term for _, term in holders))

    def worth(each: Extract) -> float:
        bonus = RULE_BONUS if rules_first and _RULE.search(each.text) else 1
        return bonus * sum(weights[t] for t in sorted(left[each])) / math.sqrt(len(left[each]))

    picked: list[Extract] = []
    while len(picked) < most and (fitting := [each for each in left if len(each.text) <= room]):
        picked.append(best := max(fitting, key=worth))
        said, room = left[best], room - len(best.text) - 1
        weights |= {term: weights[term] * SAID_ALREADY for term in said}
        left = {each: own for each, own in left.items() if not _repeats(own, said)}
    if not picked and left:
        best = max(left, key=worth)
        if opening := best.text[: max(room - 1, 0)].rpartition(" ")[0]:
            picked.append(best._replace(text=f"{opening} …", is_cut=True))
    return sorted(picked)


def _plain(sentence: str) -> str:
    bullet = BULLET.match(sentence)
    return " ".join(sentence[bullet.end() if bullet else 0 :].split())


def _said(sentence: str) -> frozenset[str]:
    """A denial says something else than the claim does."""
    own = frozenset() if sentence.startswith("```") else terms(sentence)
    return own | {"¬"} if own and _NEGATION.search(sentence) else own


def _repeats(own: frozenset[str], said: frozenset[str]) -> bool:
    return own <= said and ("¬" in own) == ("¬" in said)
