"""Picks the lasting statements out of one message, by their wording alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from memsys.observer import cues, markers
from memsys.observer.categories import Category, categorise, claim_of, without_opening
from memsys.observer.chatter import is_narration, is_request, is_small_talk, topics
from memsys.observer.layout import BULLET, REPORTED, Block, Sentence, Speaker, sentences

LONGEST_SENTENCE = 500
LONGEST_PROCEDURE = 1200
MOST_FINDINGS = 12

_EMPHASIS = re.compile(r"\*\*|^#{1,6} +")
_LISTS: list[tuple[re.Pattern[str], Category, str]] = [
    (cues.ISSUE_HEADING, "issue", "Open issue"),
    (cues.DECISION_HEADING, "decision", "Decision"),
]


@dataclass(frozen=True)
class Finding:
    category: Category
    statement: str
    quote: str
    """The words of the message that it rests on."""


def extract(message: list[Block], speaker: Speaker) -> list[Finding]:
    return list(islice(_Pass(speaker).over(message), MOST_FINDINGS))


def is_asserted(sentence: Sentence) -> bool:
    """Not a question, a guess or someone else's words."""
    text = without_opening(plain(sentence.masked))
    is_question = text.rstrip("!.)* ").endswith("?") or markers.QUESTION.match(text)
    claim = claim_of(text)
    return not (is_question or markers.HEDGE.search(claim) or REPORTED.search(claim))


def plain(text: str) -> str:
    """On one line, without a list's or a heading's marks."""
    bullet = BULLET.match(text)
    return " ".join(_EMPHASIS.sub("", text[bullet.end() if bullet else 0 :]).split())


@dataclass
class _Pass:
    """One pass over a message, with what its earlier sentences set up."""

    speaker: Speaker
    heading: str = ""
    objects: bool = False
    offers_options: bool = False

    def over(self, message: list[Block]) -> Iterator[Finding]:
        for block, following in zip(message, [*message[1:], None], strict=False):
            if block.form == "prose":
                self.objects = False
                yield from self._paragraph(sentences(block.text), following)

    def _paragraph(self, said: list[Sentence], following: Block | None) -> Iterator[Finding]:
        position = 0
        while position < len(said):
            sentence, position = said[position], position + 1
            after = said[position] if position < len(said) else None
            if not (found := self._sentence(sentence, after)):
                continue
            if not found.statement.endswith(":"):
                if after and self._explains(after, sentence, found.category):
                    position += 1
                    statement = f"{found.statement} {plain(after.text)}"
                    found = Finding(found.category, statement, (sentence.text + after.text).strip())
                yield found
            elif found.category == "procedure":
                steps = "".join(step.text for step in said[position:]) or _steps(following)
                if steps and len(steps) <= LONGEST_PROCEDURE:
                    yield Finding(
                        "procedure", f"{found.statement}\n{steps}", f"{found.quote}\n{steps}"
                    )
                return

    def _sentence(self, sentence: Sentence, after: Sentence | None) -> Finding | None:
        text, is_listed = plain(sentence.masked), bool(BULLET.match(sentence.text))
        if len(text) > LONGEST_SENTENCE:
            return None
        self.heading = self.heading if is_listed else text
        self.objects |= bool(markers.OBJECTION.match(text))
        self.offers_options |= bool(markers.OPTIONS.search(text))
        if not is_asserted(sentence):
            return None
        next_text = plain(after.masked)[:LONGEST_SENTENCE] if after else ""
        category = categorise(text, self.speaker, self.objects, next_text)
        if category == "decision" and self.offers_options and not _is_settled(text):
            return None
        if category == "issue" and markers.TAKEN_UP.match(without_opening(next_text)):
            return None
        if category:
            return _finding(category, sentence)
        for heading, listed, label in _LISTS if is_listed else ():
            if heading.match(self.heading) and len(topics(text)) >= 2:
                return Finding(listed, f"{label}: {plain(sentence.text)}", sentence.text.strip())
        return None

    def _explains(self, after: Sentence, sentence: Sentence, category: Category) -> bool:
        text = plain(after.masked)
        if len(text) > LONGEST_SENTENCE or text.endswith(":") or not is_asserted(after):
            return False
        if "\n" in sentence.text[len(sentence.text.rstrip()) :]:
            return text.lower().startswith(("reason:", "rationale:", "why:", "because"))
        if category == "correction" and cues.HOUSE_RULE.match(text):
            return True
        is_idle = is_small_talk(text) or is_narration(text) or is_request(text)
        if is_idle or categorise(text, self.speaker):
            return False
        lacks_reason = category == "decision" and not markers.REASON.search(sentence.masked)
        return bool(
            markers.NEXT_IS_REASON.match(text) or (lacks_reason and markers.MERIT.search(text))
        )


def _is_settled(text: str) -> bool:
    """Among options, "we'll use X" describes one of them, but "I chose X" picks it."""
    return bool(
        re.search(r"(?i)\b(?:decision|decided|chose|went|opted|picked|settled|let's)\b", text)
    )


def _steps(block: Block | None) -> str:
    return block.text if block and (block.form == "code" or BULLET.match(block.text)) else ""


def _finding(category: Category, sentence: Sentence) -> Finding:
    text = without_opening(plain(sentence.text))
    if category == "fact" and (fact := cues.FACT.match(text) or cues.ASIDE.match(text)):
        text = fact["what"]
    if markers.COMMON_OPENER.fullmatch(text.partition(" ")[0]):
        text = text[0].upper() + text[1:]
    return Finding(category, text if text[-1] in ".!:" else f"{text}.", sentence.text.strip())
