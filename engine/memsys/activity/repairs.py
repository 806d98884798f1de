"""Finds, in a run of tool calls, what came between a failure and its cure."""

import re
from dataclasses import dataclass

from memsys.activity import commands
from memsys.activity.events import EDITING_TOOLS, Event
from memsys.activity.failures import Failure, read_failure

MAX_CALLS_TO_A_CURE = 40
MAX_STEPS_SHOWN = 6
STEP_CHARACTERS = 160
PASSED_AFTER = "It passed after"

_NAME = re.compile(r"[\w.-]{4,}")
_COMMON = frozenset("error file such directory found named module cannot failed with from".split())


@dataclass(frozen=True)
class Repair:
    failed: Event
    failure: Failure
    steps: list[Event]
    proof: Event | None
    """The run that passed. None if the command was not tried again."""

    @property
    def events(self) -> list[Event]:
        return [self.failed, *self.steps, *filter(None, [self.proof])]

    def describe(self) -> str:
        steps = list(dict.fromkeys(map(_step, self.steps)))[-MAX_STEPS_SHOWN:]
        if self.proof and self.proof.text != self.failed.text:
            steps.append(f"ran it as `{_short(self.proof.text)}`")
        lead = PASSED_AFTER if self.proof else "Not tried again, but then came"
        failed = f"`{_short(self.failed.text)}` failed with: {self.failure.line.rstrip('.')}."
        return f"{failed} {lead}: {'; '.join(steps)}."


def find_repairs(calls: list[Event], with_unproven: bool) -> list[Repair]:
    """Of one error's several failures, the first stands for all."""
    repairs, covered = [], set[int]()
    for place, call in enumerate(calls):
        if call.name == "Bash" and call.ok is False and call.key not in covered:
            later = [c for c in calls[place + 1 :] if c.agent_id == call.agent_id]
            repair = _follow(call, later[:MAX_CALLS_TO_A_CURE], covered)
            if repair and (repair.proof or with_unproven):
                repairs.append(repair)
    return repairs


def _follow(failed: Event, later: list[Event], covered: set[int]) -> Repair | None:
    if not (failure := read_failure(failed.output or "")):
        return None
    steps: list[Event] = []
    was_retried = has_moved_on = False
    for call in later:
        if call.name != "Bash" or not commands.is_same_task(failed.text, call.text):
            if call.ok and not has_moved_on and _changes_something(call):
                steps.append(call)
            continue
        was_retried = True
        if call.ok:
            is_luck = not steps and commands.gist(call.text) == commands.gist(failed.text)
            return None if is_luck else Repair(failed, failure, steps, call)
        again = read_failure(call.output or "")
        # What follows another error cures that one.
        has_moved_on = not again or again.signature != failure.signature
        if not has_moved_on:
            covered.add(call.key)
    names = set(_NAME.findall(failure.line.lower())) - _COMMON
    steps = [s for s in steps if any(name in _step(s).lower() for name in names)]
    return Repair(failed, failure, steps, None) if steps and not was_retried else None


def _changes_something(call: Event) -> bool:
    if call.name == "Bash":
        return not (commands.only_looks(call.text) or commands.commits(call.text))
    return call.name in EDITING_TOOLS and bool(call.files)


def _step(call: Event) -> str:
    if call.name == "Bash":
        return f"ran `{_short(call.text)}`"
    verb = "wrote" if call.name == "Write" else "edited"
    return f"{verb} {call.files[0]}" + (f" ({_short(call.output)})" if call.output else "")


def _short(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= STEP_CHARACTERS else f"{line[:STEP_CHARACTERS]}…"
