"""Says what sort of lasting statement a sentence is, if any."""

import re
from collections.abc import Iterator
from typing import Literal

from memsys.observer import cues, markers
from memsys.observer.chatter import topics
from memsys.observer.layout import Speaker

Category = Literal["decision", "preference", "correction", "fact", "issue", "procedure"]

_BY_US = re.compile(r"(?:we|i)\b", re.IGNORECASE)
_OWN_NEXT_STEP = re.compile(r"(?:i(?!(?: have|'ve)? (?:used|switched))|let)\b", re.IGNORECASE)


def categorise(
    text: str, speaker: Speaker, objects: bool = False, after: str = ""
) -> Category | None:
    """`objects` says that the speaker has just said no. `after` is the next sentence."""
    # "And decided" goes on with the subject, which may be a program.
    joints = [j for j in markers.JOINT.finditer(text) if j[0] != " and " or _BY_US.match(text)]
    clauses = [text, *(text[joint.end() :] for joint in joints)]
    starts = [start for clause in clauses for start in _starts(clause)]
    opening = starts[:1]
    is_certain = not markers.CONDITION.search(claim_of(text))
    if is_certain and any(_decides(start, speaker) for start in starts):
        return "decision"
    if speaker == "user" and not markers.PASSING.search(text):
        is_house_rule = objects and _names(cues.HOUSE_RULE, [f"{starts[0]} {after}"])
        if is_house_rule or _names(cues.CORRECTION, starts, least=2):
            return "correction"
        if _names(cues.PREFERENCE, starts, least=2):
            return "correction" if objects else "preference"
    if is_certain:
        is_open = _names(cues.OPEN_ISSUE, opening, 2) or _names(cues.STILL_OPEN, opening, 2)
        if is_open and not markers.TAKEN_UP.search(text[3:]):
            return "issue"
        if _names(cues.PROCEDURE, opening):
            return "procedure"
    fact = _names(cues.FACT, opening, least=2)
    fact = fact or (_names(cues.ASIDE, opening, least=3) if speaker == "user" else "")
    is_lasting = fact and not (markers.ABOUT_THE_TALK.match(fact) or markers.PASSING.search(fact))
    return "fact" if is_lasting else None


def claim_of(text: str) -> str:
    """Without its reason."""
    return markers.REASON.split(text)[0] or text


def without_opening(text: str) -> str:
    for opening in (markers.OBJECTION, markers.LEAD_IN):
        if match := opening.match(text):
            text = text[match.end() :] or text
    return text


def _starts(clause: str) -> Iterator[str]:
    """The clause from each place where a cue may begin."""
    yield (clause := without_opening(clause))
    if setting := markers.SETTING.match(clause):
        yield clause[setting.end() :]
    if fact := cues.FACT.match(clause):
        yield without_opening(fact["what"])


def _decides(start: str, speaker: Speaker) -> bool:
    if _names(cues.LABELLED_DECISION, [start]) or _names(cues.DECISION_BY_NAME, [start]):
        return True
    firm, switch = _names(cues.DECISION, [start]), _names(cues.SWITCH, [start])
    if not (what := firm or switch or _names(cues.CHOICE_OF_MEANS, [start])):
        return False
    choice = claim_of(what)
    is_undecided = re.search(r"\bor\b", choice.partition(",")[0]) and " not " not in start
    if is_undecided or markers.TRIAL.search(choice):
        return False
    has_reason, has_contrast = choice != what, bool(markers.CONTRAST.search(choice))
    if firm:
        # "I went with the defaults and it crashed" tells a story.
        is_story = re.search(r" (?:and|but) (?:it|they|now|got|nothing)\b", choice)
        return not (is_story or what.lower().startswith("my "))
    if markers.WORKSPACE.search(choice) or markers.PASSING.search(choice):
        return False
    has_role = bool(markers.NAMES_A_ROLE.match(choice))
    if speaker == "assistant" and _OWN_NEXT_STEP.match(start):
        return has_reason and (has_contrast or has_role)
    return bool(switch) or has_reason or has_contrast or has_role


def _names(cue: re.Pattern[str], starts: list[str], least: int = 1) -> str:
    """What the cue is about, if that makes sense with nothing around it."""
    for start in starts:
        match = cue.match(start)
        if match and not markers.POINTS_ELSEWHERE.match(what := match["what"]):
            if "`" in what or len(topics(what)) >= least:
                return what
    return ""
