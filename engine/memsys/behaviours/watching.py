"""Passes on what the hook script saw of the user's files, and asks it to look again."""

import re
from datetime import datetime, timedelta

from memsys.activity import commands
from memsys.behaviours.moment import Moment
from memsys.behaviours.registry import capture, consulted, switch
from memsys.behaviours.wire import Report, Result
from memsys.memories.baselines import FileState
from memsys.model.access import Context
from memsys.staleness.sightings import Sighting
from memsys.staleness.tracker import Tracker

STALENESS = switch("staleness", "Marks a memory as stale when its files change, or follows them.")
consulted(STALENESS, "SessionStart", "PostToolUse", "Stop")

WITHOUT_A_SESSION = ("Survey", "Files")
"""The script's own events: one asks which files to look at, and one says what it saw."""
IGNORED_SKEW = timedelta(seconds=10)
"""Less than this may be the time that a request took."""

_MOVES_FILES = re.compile(r"\b(?:git|mv|rm|cp|rename|sed|patch)\b")


def skew_of(sent_at: datetime | None, now: datetime) -> timedelta:
    """What to add to the sender's times, to compare them with the time of a store."""
    if sent_at is None or abs(now - sent_at) < IGNORED_SKEW:
        return timedelta()
    return timedelta(seconds=round((now - sent_at).total_seconds()))


async def answer_survey(
    tracker: Tracker, context: Context, report: Report, skew: timedelta, result: Result
) -> None:
    if report.hook.hook_event_name == "Survey":
        await tracker.drop_old_states(context)
        result.watch = await tracker.watchlist.read(context, report.worktree)
    else:
        await tracker.note(context, _sightings(report, skew))


@capture(STALENESS, "SessionStart", "PostToolUse", "Stop")
async def note_files(moment: Moment) -> None:
    hook, tracker = moment.hook, moment.parts.tracker
    by_writer = hook.tool.startswith("mcp:")
    await tracker.note(moment.context, _sightings(moment.report, moment.skew), by_writer)
    command = hook.given("command") if hook.tool == "Bash" else ""
    is_due = not hook.tool or (_MOVES_FILES.search(command) and not commands.only_looks(command))
    if is_due and await tracker.watchlist.has_any(moment.context):
        moment.result.survey = True


def _sightings(report: Report, skew: timedelta) -> list[Sighting]:
    return [
        Sighting(
            FileState(file.path, report.worktree, file.hash, report.commit, report.at + skew),
            (file.written_at or report.at) + skew,
            file.is_touched,
            file.moved_to,
        )
        for file in report.files
    ]
