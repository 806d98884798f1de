"""One request of the user with the work that followed, and how it turned out."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from memsys.activity import commands
from memsys.activity.events import EDITING_TOOLS, Event
from memsys.activity.log import ActivityLog
from memsys.model.access import Context

Result = Literal["success", "failure", "unknown"]

TASK_CHARACTERS = 300

_FORGETS = re.compile(r"(?:.*__)?memory_(?:forget|delete)")
_TASK_TYPES = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "fix": r"\b(?:fix|debug|repair|bug|broken|crash|fail(?:s|ing|ed|ure)?|regression)\b",
        "test": r"\b(?:(?:add|write|run)\b[^.\n]{0,30}\btests?|coverage)\b",
        "refactor": r"\b(?:refactor|rename|clean ?up|simplify|extract|restructure)\b",
        "docs": r"\b(?:document(?:ation)?|docs|docstrings?|readme|changelog)\b",
        "review": r"\b(?:review|audit)\b",
        "operations": r"\b(?:deploy|release|install|upgrade|migrate|commit|merge|rebase)\b",
        "question": r"^\W*(?:what|why|how|where|when|which|who|explain|is|are|does)\b",
        "feature": r"\b(?:add|implement|create|build|write|support|make)\b",
    }.items()
}


@dataclass(frozen=True)
class Turn:
    prompt: Event | None
    calls: list[Event]
    commits: list[Event]
    reply: Event | None

    @property
    def first(self) -> Event | None:
        return self.prompt or next(iter(self.calls), None)

    @property
    def is_private(self) -> bool:
        return any(map(is_private, self.calls))

    @property
    def task(self) -> str:
        return " ".join(self.prompt.text.split())[:TASK_CHARACTERS] if self.prompt else ""

    @property
    def task_type(self) -> str:
        """By the first telling word."""
        found = [
            (m.start(), n) for n, words in _TASK_TYPES.items() if (m := words.search(self.task))
        ]
        return min(found, key=lambda each: each[0])[1] if found else "other"


def is_private(call: Event) -> bool:
    """Its exchange quotes what is to be forgotten, or to be kept from some readers."""
    return bool(_FORGETS.fullmatch(call.name or "") or call.detail.get("is_private"))


async def last_turn(log: ActivityLog, context: Context, session_id: str, until: datetime) -> Turn:
    prompts = await log.read(context, session_id, ["prompt"], until=until, limit=1)
    since = prompts[0].at if prompts else None
    events = await log.read(
        context, session_id, ["tool_call", "commit", "reply"], since=since, until=until
    )
    return Turn(
        prompt=prompts[0] if prompts else None,
        calls=[event for event in events if event.kind == "tool_call"],
        commits=[event for event in events if event.kind == "commit"],
        reply=next((event for event in reversed(events) if event.kind == "reply"), None),
    )


def judge(calls: list[Event]) -> tuple[Result, list[Event]]:
    """With its evidence: the last run of each test, build or linter. What is said never counts."""
    runs = [c for c in calls if c.name == "Bash" and c.ok is not None]
    checks = [run for run in runs if commands.is_check(run.text)]
    standing: list[Event] = []
    for check in checks:
        standing = [c for c in standing if not _covers(check, c)] + [check]
    if failed := [check for check in standing if not check.ok]:
        return "failure", failed
    work = [run for run in runs if not commands.only_looks(run.text)]
    if work and not work[-1].ok:
        return "failure", work[-1:]
    edits = [call for call in calls if call.name in EDITING_TOOLS and call.ok]
    if standing and not (edits and edits[-1].at > standing[-1].at):
        return "success", standing
    return "unknown", []


def edited_files(calls: list[Event]) -> list[str]:
    edits = (call for call in calls if call.name in EDITING_TOOLS and call.ok)
    return list(dict.fromkeys(file for call in edits for file in call.files))


def _covers(later: Event, earlier: Event) -> bool:
    """One passing test does not stand for the failing suite that it is part of."""

    def targets(run: Event) -> set[str]:
        return {word for word in commands.gist(run.text).split() if "/" in word or "::" in word}

    return commands.is_same_task(earlier.text, later.text) and targets(later) <= targets(earlier)
