"""Why two statements get a `contradicts` edge: their wording, or a change that one announces."""

from typing import Literal

from memsys.text.announcements import (
    Announcement,
    Value,
    announcement,
    meaningful,
    shape_of,
    value_at,
)
from memsys.text.conflicts import MAX_CHARACTERS, Disagreement, disagreement
from memsys.text.restating import NOT, gist

_ROLES = frozenset(
    gist(
        """database queue broker cache language framework region host provider owner team level
        branch linter formatter runner manager engine backend version name"""
    )
)
_HOLDING = frozenset(gist("use run live written"))
_MANY_VALUED = frozenset(gist("support depend rely call include accept handle know"))
_TIMES = frozenset(gist("ms seconds minutes hours days weeks months years"))
_SIZES = frozenset(gist("KB MB GB TB KiB MiB GiB"))
_PER = frozenset(gist("per every"))


def rivalry(first: str, second: str) -> Disagreement | Literal["change"] | None:
    if max(len(first), len(second)) > MAX_CHARACTERS:
        return None
    one, other = announcement(first), announcement(second)
    for told, earlier, text in ((other, one, first), (one, other, second)):
        if told and _reverses(told, earlier, text):
            return "polarity"
        if told and told.new and _changes(told, told.new, earlier, text):
            return "change"
    return disagreement(first, second)


def _reverses(told: Announcement, earlier: Announcement | None, text: str) -> bool:
    words = earlier.whole if earlier else meaningful(text)
    is_denial = earlier.is_denial if earlier else NOT in gist(text)
    if told.is_denial == is_denial or len(words) < 2 or sorted(words) != sorted(told.whole):
        return False
    # "Web no longer calls billing" does not deny "billing calls web".
    said, before = gist(told.text), gist(text)
    ours, theirs = [w for w in said if w in before], [w for w in before if w in said]
    return not (len(ours) == 3 and ours == theirs[::-1])


def _changes(told: Announcement, new: Value, earlier: Announcement | None, text: str) -> bool:
    subject = set(told.subject)
    if subject & _MANY_VALUED:
        return False
    if earlier and earlier.new:
        # "Now has 5 replicas" names its setting after the value.
        ours, theirs = subject | {*new.unit}, {*earlier.subject, *earlier.new.unit}
        is_same_subject = subject <= theirs and {*earlier.subject} <= ours
        continues = told.old and told.old.words == earlier.new.words
        is_definite = continues or _is_definite(told, new, text)
        return bool(subject and is_same_subject and is_definite and _differ(earlier.new, new))
    words = meaningful(text)
    if NOT in gist(text) or not subject <= {*words} or not _numbers_match(told.subject, words):
        return False
    left = {*words} - subject - {*told.perhaps} - _PER
    if told.old and told.old.shape != "number" and told.old != new and {*told.old.words} <= left:
        # Naming the old value makes up for leaving its role unsaid.
        others = left - {*told.old.words}
        return others <= _ROLES and bool(subject or told.perhaps or not others)
    return _is_definite(told, new, text) and any(
        {*old.words} <= left <= {*old.words, *old.unit, *new.unit} and _differ(old, new)
        for old in _values(text)
    )


def _is_definite(told: Announcement, new: Value, text: str) -> bool:
    """ "Ledger moved to Postgres" does not say which of ledger's many names it replaces."""
    if len({*told.subject}) != 1:
        return bool(told.subject)
    if new.shape == "number":
        return True
    return told.subject[0] in _ROLES or bool(_HOLDING & {*gist(told.text)} & {*gist(text)})


def _values(text: str) -> list[Value]:
    """A plain word, or a first one, is a value only beside "is"."""
    words, found = text.split(), []
    for place, word in enumerate(words):
        shape = shape_of(word)
        is_linked = {"is", "are", "to"} & {*words[max(place - 1, 0) : place + 2]}
        if shape == "number" or (shape == "name" and place) or (shape and is_linked):
            found.append(value_at(" ".join(words[place:]))[0])
    return [value for value in found if value]


def _differ(old: Value, new: Value) -> bool:
    if old.shape != new.shape:
        return False
    units = {*old.unit} - _PER, {*new.unit} - _PER
    is_time = [bool(each & _TIMES) for each in units]
    # 30 seconds and 2 hours measure the same. 3 replicas and 5 workers do not.
    if all(units) and not (units[0] & units[1] or all(is_time) or all(u & _SIZES for u in units)):
        return False
    return old.words != new.words or bool(all(units) and not units[0] & units[1])


def _numbers_match(subject: tuple[str, ...], words: tuple[str, ...]) -> bool:
    """ "Worker 3" must be there as a whole."""
    pairs = set(zip(words, words[1:], strict=False))
    return all(
        pair in pairs for pair in zip(subject, subject[1:], strict=False) if pair[1].isdigit()
    )
