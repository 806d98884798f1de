"""Reads a change that is told as one: "we raised ledger's timeout from 30 to 60 seconds"."""

import re
from functools import lru_cache
from typing import NamedTuple

from memsys.text.restating import NOT, gist

MAX_CHARACTERS = 400

_CHANGED = """changed moved raised lowered switched migrated renamed bumped increased decreased
    reduced upgraded downgraded updated set reset cut extended shortened doubled halved dropped went
    gone grew ported rewrote rewritten relocated transferred reassigned handed reverted rolled
    adjusted tightened relaxed capped turned swapped""".split()
_ENDED = "stopped dropped removed disabled quit ceased retired abandoned".split()
_BEGUN = "started began begun enabled adopted".split()
_WHEN = """today yesterday recently lately nowadays anymore last week month morning sprint days
    monday tuesday wednesday thursday friday finally""".split()
# These join a subject to its value, and two tellings rarely choose the same ones.
GLUE = frozenset(
    gist(
        """service use run listen serve live has been was were had set value up down back over from
        off any more so again written I they"""
    )
)
# Not by stem: "ported" tells of a change, and "port" is a subject.
_TELLING = frozenset([*_CHANGED, *_ENDED, *_BEGUN, *_WHEN, "instead", "new"])

_VERB = re.compile(rf"\b(?:{'|'.join(_CHANGED)})\b", re.I)
_NOW = re.compile(r"\b(?:now|nowadays|these days|going forward|as of today|the new)\b", re.I)
_END = re.compile(
    rf"\b(?:no longer|any ?more|(?:turned|switched)\b.*\boff|{'|'.join(_ENDED)})\b", re.I
)
_START = re.compile(rf"\b(?:(?:turned|switched) on|{'|'.join(_BEGUN)})\b", re.I)
_INSTEAD = re.compile(r",? (?:instead of|rather than|in place of|(?:up|down) from) |, not ", re.I)
_REPLACED = re.compile(r"(.*)\b(?:replaced|swapped) (.+?) (?:with|by|for) (.+)", re.I)
_CUES = frozenset(
    [*_CHANGED, *_ENDED, *_BEGUN]
    + "now nowadays days forward today new longer anymore more instead rather place".split()
    + ["replaced"]
)
_WORD = re.compile(r"[a-z]+")
_UNSURE = re.compile(
    r"\?|\b(?:will|would|should|could|might|may|must|if|whether|unless|also|too|plan|want)\b", re.I
)
_REASON = re.compile(r" (?:because|since|after|due to|so that|so) |[;(]| [-–—] |\. ", re.I)
_INTRODUCTION = re.compile(r"^(?:[^,:]{1,40}[,:] )+")
_PLACES = frozenset("in on at for of to by with as from".split())
_NUMBER = re.compile(r"v?\d")


class Value(NamedTuple):
    words: tuple[str, ...]
    shape: str
    """number, name or word."""
    unit: tuple[str, ...] = ()


class Announcement(NamedTuple):
    subject: tuple[str, ...]
    new: Value | None
    old: Value | None
    perhaps: tuple[str, ...]
    """Before the verb: who made the change, or else more of the subject."""
    whole: tuple[str, ...]
    """For a change that has no value: what began, or ended."""
    is_denial: bool
    text: str


def meaningful(text: str) -> tuple[str, ...]:
    return tuple(word for word in gist(text) if word not in GLUE and word != NOT)


def _untold(text: str) -> tuple[str, ...]:
    return meaningful(" ".join(w for w in text.split() if w.lower().strip(",.") not in _TELLING))


@lru_cache(maxsize=2048)
def announcement(text: str) -> Announcement | None:
    if len(text) > MAX_CHARACTERS or _CUES.isdisjoint(_WORD.findall(text.lower())):
        return None
    told = _REASON.split(" ".join(text.split()))[0].rstrip(".!")
    if _UNSURE.search(told):
        return None
    has_now = bool(_NOW.search(told))
    told, *former = _INSTEAD.split(told, maxsplit=1)
    introduction = _INTRODUCTION.match(told)
    if introduction and not _VERB.search(introduction[0]):
        told = told[introduction.end() :]
    is_denied = NOT in gist(told)
    parts = None if is_denied else _parts(told.split(", ")[0], has_now or bool(former))
    if parts is None:
        if not ((has_ended := _END.search(told)) or has_now or _START.search(told)):
            return None
        return Announcement((), None, None, (), _untold(told), bool(has_ended) or is_denied, told)
    agent, subject, new, old = parts
    (value, rest), (old_value, old_rest) = value_at(new), value_at(old or "".join(former))
    subject_words = _untold(f"{subject} {rest} {old_rest}")
    return Announcement(subject_words, value, old_value, _untold(agent), _untold(told), False, told)


def _parts(told: str, is_of_now: bool) -> tuple[str, str, str, str] | None:
    """The agent, the subject, and the texts that begin with the new and the old value."""
    if match := _REPLACED.fullmatch(told):
        return match[1], "", match[3], match[2]
    if (verb := _VERB.search(told)) and " to " in (after := told[verb.end() :]):
        before = told[: verb.start()]
        target, new, *_ = after.split(" to ")
        target, _, old = target.partition(" from ")
        if not old:
            new, _, old = new.partition(" from ")
        is_active = _untold(target) and not re.search(r"\b(?:its|their)\b", target)
        return (before, target, new, old) if is_active else ("", f"{before} {target}", new, old)
    if not is_of_now:
        return None
    now = _NOW.search(told)
    start = now.end() if now else 0
    head, tail = told[: now.start()] if now else "", told[start:]
    if (linking := re.search(r"\b(?:is|are) ", tail)) and (not head.strip() or "new" in told):
        head, tail = f"{head} {tail[: linking.end()]}", tail[linking.end() :]
    words = tail.split()
    for shape in ("number", "name"):
        for place, word in enumerate(words):
            if shape_of(word) == shape and (place or head.strip()):
                return "", " ".join([head, *words[:place]]), " ".join(words[place:]), ""
    return ("", head, tail, "") if head.split()[-1:] in (["is"], ["are"]) else None


def shape_of(word: str) -> str | None:
    if not (meaning := gist(word)):
        return None
    if _NUMBER.match(meaning[0]):
        return "number"
    bare = word.strip('`*"“”(),;:.!').removesuffix("'s")
    return "word" if bare.isalpha() and bare.islower() else "name"


def value_at(text: str) -> tuple[Value | None, str]:
    """The value that `text` begins with, and what follows it."""
    words = text.split()
    while words and not meaningful(words[0]):
        del words[0]
    if len(words) > 1 and shape_of(words[0]) == "word" and shape_of(words[1]) == "number":
        value, rest = value_at(" ".join(words[1:]))  # "port 9090"
        return value, f"{words[0]} {rest}"
    if not words or not (shape := shape_of(words[0])):
        return None, ""
    end = 1
    if shape == "number":
        while end < min(len(words), 4) and words[end] not in _PLACES:
            end += 1
        number, *unit = meaningful(" ".join(words[:end])) or ("",)
        return Value((number,), shape, tuple(unit)), " ".join(words[end:])
    while shape == "name" and end < len(words) and words[end][0].isupper():
        end += 1
    return Value(meaningful(" ".join(words[:end])), shape), " ".join(words[end:])
