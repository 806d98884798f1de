"""Picks the lasting statements out of one message, by their wording alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from memsys.observer import cues
from memsys.observer.chatter import is_narration, is_request, is_small_talk, topics
from memsys.observer.layout import BULLET, REPORTED, Block, Sentence, Speaker, sentences

Category = Literal["decision", "preference", "correction", "fact", "issue", "procedure"]

LONGEST_SENTENCE = 500
LONGEST_PROCEDURE = 1200
MOST_FINDINGS = 12

_EMPHASIS = re.compile(r"\*\*|^#{1,6} +")
_LABELS: dict[str, str] = {"decision": "Decision", "issue": "Open issue"}


@dataclass(frozen=True)
class Finding:
    category: Category
    statement: str
    quote: str
    """The words of the message that it rests on."""


def extract(message: list[Block], speaker: Speaker) -> list[Finding]:
    found: list[Finding] = []
    heading = ""
    for block, following in zip(message, [*message[1:], None], strict=False):
        if block.form == "prose":
            said = sentences(block.text)
            found += _in_paragraph(said, following, heading, speaker)
            heading = _plain(said[-1].masked)
    return found[:MOST_FINDINGS]


def is_asserted(sentence: Sentence) -> bool:
    """Not a question, a guess or someone else's words."""
    text = _opening_removed(_plain(sentence.masked))
    claim = cues.REASON.split(text)[0] or text
    is_question = text.rstrip("!.)* ").endswith("?") or cues.QUESTION.match(text)
    return not (is_question or cues.HEDGE.search(claim) or REPORTED.search(claim))


def _in_paragraph(
    said: list[Sentence], following: Block | None, heading: str, speaker: Speaker
) -> Iterator[Finding]:
    position, has_objected = 0, False
    while position < len(said):
        sentence, position = said[position], position + 1
        text, is_listed = _plain(sentence.masked), bool(BULLET.match(sentence.text))
        if not is_listed and (position == 1 or "\n" in said[position - 2].text):
            heading = text
        has_objected = has_objected or bool(cues.OBJECTION.match(text))
        if len(text) > LONGEST_SENTENCE or not is_asserted(sentence):
            continue
        if is_listed and cues.OPTIONS.search(heading):
            continue
        rest = said[position:]
        category = _categorise(text, speaker, has_objected, rest)
        listed = _by_heading(heading, text) if is_listed and not category else None
        if not (category := category or listed):
            continue
        quote, statement = sentence.text, _statement(sentence, category)
        if listed:
            statement = f"{_LABELS[listed]}: {_plain(sentence.text)}"
        if category == "procedure" and text.endswith(":"):
            steps = _steps(rest, following)
            if steps and len(steps) <= LONGEST_PROCEDURE:
                quote += steps if rest else f"\n{steps}"
                yield Finding(category, f"{statement}\n{steps.strip()}", quote.strip())
                return
        elif not text.endswith(":"):
            if rest and _explains(rest[0], sentence, category, speaker):
                quote, position = quote + rest[0].text, position + 1
                statement = f"{statement} {_plain(rest[0].text)}"
            yield Finding(category, statement, quote.strip())


def _categorise(
    text: str, speaker: Speaker, has_objected: bool = False, rest: list[Sentence] | None = None
) -> Category | None:
    if cues.OPTIONS.search(text):
        return None
    clauses = [text, *(text[joint.end() :] for joint in cues.JOINT.finditer(text))]
    starts = [start for clause in clauses for start in _starts(clause)]
    is_certain = not cues.CONDITION.search(cues.REASON.split(text)[0])
    if is_certain and any(_decides(start, speaker) for start in starts):
        return "decision"
    if speaker == "user" and not cues.PASSING.search(text):
        with_next = " ".join([starts[0], *(_plain(each.masked) for each in (rest or [])[:1])])
        if _names(cues.CORRECTION, starts) or has_objected and _names(cues.HOUSE_RULE, [with_next]):
            return "correction"
        if _names(cues.PREFERENCE, starts, least=2):
            return "correction" if has_objected else "preference"
    if not is_certain and not cues.FACT.match(starts[0]):
        return None
    if _names(cues.OPEN_ISSUE, starts[:1], least=2) and not cues.TAKEN_UP.search(text[3:]):
        return "issue"
    if _names(cues.PROCEDURE, starts[:1]):
        return "procedure"
    fact = _names(cues.FACT, starts[:1], least=2)
    fact = fact or (_names(cues.ASIDE, starts[:1], least=3) if speaker == "user" else "")
    is_lasting = fact and not cues.ABOUT_THE_TALK.match(fact) and not cues.PASSING.search(fact)
    return "fact" if is_lasting else None


def _starts(clause: str) -> Iterator[str]:
    """The clause from each place where a cue may begin."""
    yield (clause := _opening_removed(clause))
    if setting := cues.SETTING.match(clause):
        yield clause[setting.end() :]
    if fact := cues.FACT.match(clause):
        yield _opening_removed(fact["what"])


def _decides(start: str, speaker: Speaker) -> bool:
    if _names(cues.LABELLED_DECISION, [start]) or _names(cues.DECISION_BY_NAME, [start]):
        return True
    firm = _names(cues.DECISION, [start])
    if not (what := firm or _names(cues.CHANGE_OF_MEANS, [start])):
        return False
    choice = cues.REASON.split(what)[0]
    if re.search(r"\bor\b", choice.partition(",")[0]) and " not " not in start:
        return False
    if firm:
        return not what.lower().startswith("my ")
    if cues.WORKSPACE.search(choice) or cues.PASSING.search(choice):
        return False
    has_reason = bool(cues.REASON.search(what))
    if speaker == "assistant" and not re.match(r"(?i)we\b|switching|migrating", start):
        return has_reason and bool(cues.CONTRAST.search(choice))
    is_switch = re.match(r"(?i)(?:\S+ ){0,3}(?:switch|migrat|mov)\w* (?:over )?(?:to|from) ", start)
    return has_reason or bool(cues.CONTRAST.search(choice) or is_switch)


def _names(cue: re.Pattern[str], starts: list[str], least: int = 1) -> str:
    """What the cue is about, if that makes sense with nothing around it."""
    for start in starts:
        if (match := cue.match(start)) and not cues.POINTS_ELSEWHERE.match(what := match["what"]):
            if "`" in what or len(topics(what)) >= least:
                return what
    return ""


def _by_heading(heading: str, text: str) -> Category | None:
    if len(topics(text)) < 2 or text.lower().startswith(("none", "nothing")):
        return None
    if cues.LISTS["issue"].match(heading):
        return "issue"
    return "decision" if cues.LISTS["decision"].match(heading) else None


def _explains(after: Sentence, sentence: Sentence, category: Category, speaker: Speaker) -> bool:
    text = _plain(after.masked)
    if len(text) > LONGEST_SENTENCE or text.endswith(":") or not is_asserted(after):
        return False
    if "\n" in sentence.text.lstrip()[len(sentence.text.strip()) :]:
        return text.lower().startswith(("reason:", "rationale:", "why:", "because"))
    if category == "correction" and cues.HOUSE_RULE.match(text):
        return True
    if _categorise(text, speaker) or is_small_talk(text) or is_narration(text) or is_request(text):
        return False
    if cues.NEXT_IS_REASON.match(text):
        return True
    is_open = category == "decision" and not cues.REASON.search(sentence.masked)
    return is_open and bool(cues.MERIT.search(text))


def _steps(rest: list[Sentence], following: Block | None) -> str:
    if rest:
        return "".join(step.text for step in rest)
    is_steps = following and (following.form == "code" or BULLET.match(following.text))
    return following.text if following and is_steps else ""


def _statement(sentence: Sentence, category: Category) -> str:
    text = _opening_removed(_plain(sentence.text))
    if category == "fact" and (fact := cues.FACT.match(text) or cues.ASIDE.match(text)):
        text = fact["what"]
    first = text.partition(" ")[0]
    text = text[0].upper() + text[1:] if cues.COMMON_OPENER.fullmatch(first) else text
    return text if text[-1] in ".!:" else f"{text}."


def _plain(text: str) -> str:
    bullet = BULLET.match(text)
    return " ".join(_EMPHASIS.sub("", text[bullet.end() if bullet else 0 :]).split())


def _opening_removed(text: str) -> str:
    for opening in (cues.OBJECTION, cues.LEAD_IN):
        if (match := opening.match(text)) and not re.match(r"(?i)no+ \w", text):
            text = text[match.end() :] or text
    return text
