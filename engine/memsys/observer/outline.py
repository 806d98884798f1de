"""What a session asked, decided, changed and left open, in its own words."""

import re
from dataclasses import dataclass, field

from memsys.activity.events import Event
from memsys.observer.chatter import is_small_talk
from memsys.observer.closing import closes, closings
from memsys.observer.echoes import Known
from memsys.observer.extraction import Finding
from memsys.observer.layout import sentences
from memsys.observer.reading import Message

MOST_ENTRIES = 5
MOST_FILES = 12
LONGEST_ENTRY = 240
LONGEST_HEADLINE = 120

_EDITS = re.compile(r"(?:Multi|Notebook)?Edit|Write")

Entries = dict[str, int]
"""Each text, with the key of the event that it comes from."""


@dataclass
class Outline:
    asked: Entries = field(default_factory=dict)
    decided: Entries = field(default_factory=dict)
    commits: Entries = field(default_factory=dict)
    left_open: Entries = field(default_factory=dict)
    files: list[str] = field(default_factory=list)

    def text(self) -> str:
        """Empty if nothing happened."""
        files = ", ".join(self.files[:MOST_FILES]) + _more(len(self.files) - MOST_FILES)
        parts = {
            "Asked": _listed(self.asked),
            "Decided": _listed(self.decided),
            "Changed": files,
            "Committed": _listed(self.commits),
            "Left open": _listed(self.left_open),
        }
        return "\n".join(f"{title}: {part}" for title, part in parts.items() if part)

    def event_keys(self) -> list[int]:
        groups = (self.asked, self.decided, self.commits, self.left_open)
        return sorted({group[text] for group in groups for text in _shown(group)})

    def line(self) -> str:
        topics = [*self.asked, *self.decided, *self.commits, *self.left_open, *self.files]
        counts = {
            "decision": len(self.decided),
            "changed file": len(self.files),
            "commit": len(self.commits),
            "open issue": len(self.left_open),
        }
        tally = ", ".join(f"{n} {what}{'s' * (n > 1)}" for what, n in counts.items() if n)
        return _cut(topics[0], LONGEST_HEADLINE) + (f" ({tally})" if tally else "")


def outline(messages: list[Message], events: list[Event]) -> Outline:
    result, said = Outline(), Known()
    for message in messages:
        key, findings, reports = message.event.key, message.findings(), closings(message.blocks)
        result.left_open = {i: k for i, k in result.left_open.items() if not closes(reports, i)}
        if message.speaker == "user" and (request := _request(message, findings)):
            result.asked.setdefault(_cut(request), key)
        for finding in findings:
            entries = {"decision": result.decided, "issue": result.left_open}.get(finding.category)
            if entries is not None and (
                message.speaker == "user" or not said.has(finding.statement)
            ):
                said.add(finding.statement)
                entries.pop(_cut(finding.statement), None)  # the last word goes last
                entries[_cut(finding.statement)] = key
    for event in events:
        if event.kind == "commit" and event.text:
            result.commits[_cut(f"{(event.name or '')[:7]} {event.text}")] = event.key
    edits = (e for e in events if e.ok is not False and _EDITS.fullmatch(e.name or ""))
    result.files = list(dict.fromkeys(file for edit in edits for file in edit.files))
    return result


def _request(message: Message, findings: list[Finding]) -> str:
    """The prompt's own prose, but for what has become a memory."""
    return " ".join(
        sentence.text.strip()
        for block in message.blocks
        if block.form == "prose"
        for sentence in sentences(block.text[: 4 * LONGEST_ENTRY])
        if not is_small_talk(sentence.text)
        and not any(sentence.text.strip() in finding.quote for finding in findings)
    )


def _shown(entries: Entries) -> list[str]:
    """The first names the task, and the last say where it stands."""
    texts = list(entries)
    return texts[:1] + texts[1:][1 - MOST_ENTRIES :]


def _listed(entries: Entries) -> str:
    return " | ".join(_shown(entries)) + _more(len(entries) - MOST_ENTRIES)


def _more(count: int) -> str:
    return f" (and {count} more)" if count > 0 else ""


def _cut(text: str, limit: int = LONGEST_ENTRY) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[:limit].rsplit(' ', 1)[0]}…"
