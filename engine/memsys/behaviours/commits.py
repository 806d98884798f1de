"""Behaviours around a git commit, when the reason for a change is freshest."""

import re

from memsys.activity import commands
from memsys.behaviours.calls import has_failed, printed
from memsys.behaviours.moment import Moment
from memsys.behaviours.registry import advice, capture, switch
from memsys.behaviours.wire import Hook

COMMIT_NUDGE = switch("commit-nudge", "Logs a commit's subject, and suggests a note about it.")
COMMIT_BLOCK = switch(
    "commit-block", "Holds Stop once if a commit was made and nothing stored.", default=False
)

SUBJECT_CHARACTERS = 200
NUDGE = (
    "memsys: a commit was just made. If it rests on a decision or a lesson that its code does "
    "not show, memory_store keeps that for later conversations."
)

_MADE = re.compile(r"^\[[^\]\n]{1,300} (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.+)$", re.MULTILINE)
_QUIET = re.compile(r"\s(?:--quiet|-[a-z]{0,3}q[a-z]{0,3})\b")
_MESSAGE = re.compile(
    r"""\s(?:-[a-z]{0,3}m|--message)[ =]?(?:"\$\(cat <<[^\n]*\n\s*|["'])?(?P<subject>[^"'\n]+)"""
)
_REFUSED = re.compile(r"nothing (?:added )?to commit|no changes added|^(?:error|fatal):", re.M)


def read_commit(hook: Hook) -> tuple[str | None, str] | None:
    """Its hash, if git printed it, and its subject."""
    command, output = hook.given("command"), printed(hook)
    if not commands.commits(command):
        return None
    if made := _MADE.search(output):  # also when a push after it failed
        return made["hash"], made["subject"][:SUBJECT_CHARACTERS]
    is_silent_success = _QUIET.search(command) and not has_failed(hook)
    if is_silent_success and not _REFUSED.search(output) and (given := _MESSAGE.search(command)):
        return None, given["subject"][:SUBJECT_CHARACTERS]
    return None


@capture(COMMIT_NUDGE, "PostToolUse", "PostToolUseFailure", tools=("Bash",))
async def log_commit(moment: Moment) -> None:
    if commit := read_commit(moment.hook):
        id = f"commit:{moment.report.id}"
        event = moment.event("commit", id=id, name=commit[0], text=commit[1])
        await moment.parts.log.append(moment.context, event)


@advice(COMMIT_NUDGE, "PostToolUse", tools=("Bash",))
async def suggest_a_note(moment: Moment) -> None:
    if read_commit(moment.hook):
        first = (await moment.turn()).prompt or moment.report
        moment.say(NUDGE if await moment.is_first(f"nudge in {first.id}") else None)


@advice(COMMIT_BLOCK, "Stop")
async def hold_for_a_note(moment: Moment) -> None:
    turn = await moment.turn()
    has_stored = any(re.search(r"__memory_(?:store|create)$", c.name or "") for c in turn.calls)
    if turn.commits and not has_stored and not moment.hook.stop_hook_active:
        if await moment.is_first(f"block for {turn.commits[-1].id}"):
            moment.result.block = f"{NUDGE} If there is none, just finish."
