"""Guesses whether one short statement gives a new value for the subject of another.

A guess only changes the order of two results, so a wrong one loses nothing.
"""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal

from memsys.text.terms import stems
from memsys.text.wording import IGNORED, words

MAX_CHARACTERS = 1000

Disagreement = Literal["polarity", "number", "name"]

_NEGATIONS = frozenset("not no never without cannot stop avoid".split())
_ASIDES = frozenset("now still longer anymore always with also instead".split())
_GLUE = frozenset("to on in at from of by for as was were is = ->".split())
_BEFORE_A_VALUE = _GLUE | {"use", "port", "version"}
_LINKING = frozenset(("is", "are"))
# "We use pytest" and "we use ruff" are both true, but one person owns a service.
_MANY_VALUED = frozenset(
    stems("use like need support depend rely call own has have include know want run".split())
)
_ONE_HOLDER = frozenset(stems("owns leads maintains manages reviews".split()))
_OPPOSITES = {
    frozenset(stems(pair.split("/")))
    for pair in """pass/fail enabled/disabled on/off true/false before/after allowed/forbidden
    allowed/denied required/optional most/least works/fails open/closed public/private""".split()
}
_NUMBER = re.compile(r"\d|^(?:zero|one|two|three|four|five|six|seven|eight|nine|ten)$")


def disagreement(first: str, second: str) -> Disagreement | None:
    if max(len(first), len(second)) > MAX_CHARACTERS:
        return None
    (one, one_denied), (other, other_denied) = _statement(first), _statement(second)
    if one_denied != other_denied:
        return "polarity" if one and one == other else None
    if one == other:
        return None
    if _swaps_two_words(one, other):
        return "polarity"
    before, old, new, after = _difference(one, other)
    if len(old) == len(new) == 1 and before + after and _are_opposites(old[0], new[0]):
        return "polarity"
    if _replaces_a_number(before, old, new, after) or _moves_a_number(one, other):
        return "number"
    # "Fixed X" and "Fixed Y" are two events.
    is_event = first.split(maxsplit=1)[0].lower().endswith("ed") if first.strip() else False
    return "name" if not is_event and _replaces_a_name(before, old, new, after) else None


@lru_cache(maxsize=2048)  # each is compared with several others
def _statement(text: str) -> tuple[list[str], bool]:
    """The stems of a statement, and whether it is negated."""
    plain = [word.lower() for word in words(text, IGNORED - _LINKING)]
    plain = ["is" if word in _LINKING else word for word in plain]
    stemmed = stems([word for word in plain if word not in _ASIDES])
    kept = [word for word in stemmed if word not in _NEGATIONS]
    return kept, (len(stemmed) - len(kept)) % 2 == 1


def _difference(one: list[str], other: list[str]) -> tuple[list[str], ...]:
    """The shared start, what each has in the middle, and the shared end."""
    shortest = min(len(one), len(other))
    head = next((i for i in range(shortest) if one[i] != other[i]), shortest)
    tail = next(
        (i for i in range(shortest - head) if one[-1 - i] != other[-1 - i]), shortest - head
    )
    end, other_end = len(one) - tail, len(other) - tail
    return one[:head], one[head:end], other[head:other_end], one[end:]


def _are_opposites(one: str, other: str) -> bool:
    shorter, longer = sorted((one, other), key=len)
    denials = stems([prefix + shorter for prefix in ("un", "in", "dis")])
    return (len(shorter) > 3 and longer in denials) or frozenset((one, other)) in _OPPOSITES


def _swaps_two_words(one: list[str], other: list[str]) -> bool:
    """As in "A over B" and "B over A". In "A and B" the order says nothing."""
    if len(one) != len(other) or {"and", "or"} & set(one):
        return False
    changed = [(old, new) for old, new in zip(one, other, strict=True) if old != new]
    return len(changed) == 2 and changed[0] == changed[1][::-1]


def _replaces_a_number(before: list[str], old: list[str], new: list[str], after: list[str]) -> bool:
    """A number or its unit differs, after the subject and not inside it."""
    if not (before and old and new) or max(len(old), len(new)) > 2:
        return False
    if _has_number(old) and _has_number(new):
        return not after or before[-1] in _BEFORE_A_VALUE or len(before) >= max(len(after), 2)
    return len(old) == len(new) == 1 and _has_number(before[-1:]) and len(before) > len(after) + 1


def _replaces_a_name(before: list[str], old: list[str], new: list[str], after: list[str]) -> bool:
    """One word differs, in a place that has room for one value."""
    if not len(old) == len(new) == 1:
        return False
    if not before:
        return len(after) >= 2 and after[0] in _ONE_HOLDER
    if before[-1] in _MANY_VALUED or before[-2:] in (["depend", "on"], ["reli", "on"]):
        return after[:1] in (["for"], ["as"])  # "npm for packages" names the one role
    is_late = not after or (len(before) > len(after) and before[-1] in _BEFORE_A_VALUE)
    return len(before) >= 2 and is_late


def _moves_a_number(one: list[str], other: list[str]) -> bool:
    """Reworded, with no word replaced but one number."""
    (one_words, one_numbers), (other_words, other_numbers) = _by_type(one), _by_type(other)
    fewer, more = sorted((set(one_words), set(other_words)), key=len)
    is_reworded = one_words != other_words and len(fewer) >= 3 and fewer <= more
    changed = (one_numbers - other_numbers).total(), (other_numbers - one_numbers).total()
    return is_reworded and len(more - fewer) <= 2 and changed == (1, 1)


def _by_type(statement: list[str]) -> tuple[list[str], Counter[str]]:
    numbers = Counter(word for word in statement if _NUMBER.search(word))
    return [w for w in statement if w not in numbers and w not in _GLUE], numbers


def _has_number(span: list[str]) -> bool:
    return any(_NUMBER.search(word) for word in span)
