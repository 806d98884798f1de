"""Learns the fixes that the hooks missed, and links each error to what cured it."""

import asyncio

from memsys.activity.fixes import TAG, fix_memory, fix_note
from memsys.activity.log import ActivityLog
from memsys.activity.repairs import PASSED_AFTER, Repair, find_repairs
from memsys.guidance.keeping import Turn
from memsys.lifecycle.consolidation import batches
from memsys.lifecycle.consolidation.deriving import SOURCE_COLUMNS, derive
from memsys.lifecycle.event_reversals import mark_session, note
from memsys.model.requests import NewMemory
from memsys.runs.changes import Link, link
from memsys.runs.pages import IS_CURRENT
from memsys.runs.run import Run, Step
from memsys.storage.database import Row

CALLS_SEARCHED = 20_000
FIXES_PER_STEP = 20

_HAS_NEW_FAILURES = f"""s.examined_until IS DISTINCT FROM s.last_event_at
    AND {batches.is_on("error-fix")} AND {batches.is_over("5 minutes")} AND EXISTS (
        SELECT FROM events WHERE session_id = s.id AND project_id = s.project_id
            AND name = 'Bash' AND NOT ok AND output <> '' AND NOT detail ? 'fix_id' OFFSET 0)"""
# An edge that a person removed counts, and so does one from a failure that they forgot.
_IS_AN_UNLINKED_FIX = f"""m.tags @> '{{{TAG}}}' AND m.metadata @> '{{"proven": true}}'
    AND m.metadata ? 'error_signature' AND {IS_CURRENT} AND NOT EXISTS (
        SELECT FROM edges e, LATERAL (SELECT * FROM memories WHERE key = e.from_key OFFSET 0) f
        WHERE e.to_key = m.key AND e.relation = 'resolved_by'
            AND f.metadata ? 'failure_signature' AND f.valid_to IS NULL OFFSET 0)"""


async def learn_missed_fixes(run: Run, log: ActivityLog) -> None:
    """The hook sees only a session's last calls, and keeps an unproven fix only at a Stop."""

    async def work(step: Step, session: Row) -> None:
        context = batches.context_of(session, step.context)
        calls = await log.read(context, session["id"], ["tool_call"], limit=CALLS_SEARCHED)
        repairs = await asyncio.to_thread(find_repairs, calls, True)
        async with step.turn() as turn:
            for repair in repairs:
                step.count("fixes", await _learn(batches.turn_of(session, turn), log, repair))
            until = session["last_event_at"]
            await mark_session(turn, "examine", session["id"], examined_until=until)

    await batches.each_session(run, "learn", work, _HAS_NEW_FAILURES)


async def _learn(turn: Turn, log: ActivityLog, repair: Repair) -> bool:
    connection, keys = turn.change.connection, [event.key for event in repair.events]
    if await connection.fetch(
        """SELECT FROM events WHERE key = ANY($1)
            AND (key = $2 AND detail ? 'fix_id' OR text = '' AND name = 'Bash')""",
        *(keys, repair.failed.key),
    ):
        return False  # the hook has it, or it was purged meanwhile
    outcome: dict[str, object] = {}
    # Before the store, so that an undo comes to it after the memory.
    note(turn, "learn", repair.failed.key, events=keys, outcome=outcome)
    id, status = await turn.store(fix_memory(repair))
    noted = fix_note(repair, id, int(status == "created"))
    outcome |= {"fix": str(id), "is_new": status == "created", "noted": list(noted)}
    await log.cite_all([(id, key) for key in keys], connection)
    await connection.execute(
        "UPDATE events SET detail = detail || $2 WHERE key = $1", repair.failed.key, noted
    )
    return status == "created"


async def link_failures(run: Run) -> None:
    """One memory stands for an error, however many fixes it has."""

    async def work(step: Step, fixes: list[Row]) -> None:
        async with step.turn() as turn:
            for fix in fixes:
                if failure := await _known_failure(turn, fix) or await _new(step, turn, fix):
                    edge = Link(failure, fix["key"], "resolved_by", 1.0, "the command then passed")
                    step.count("resolved", await link(turn, [edge]))

    where = _IS_AN_UNLINKED_FIX
    await batches.each_batch(run, "link", work, where, SOURCE_COLUMNS, FIXES_PER_STEP)


async def _known_failure(turn: Turn, fix: Row) -> int | None:
    key: int | None = await turn.change.connection.fetchval(
        f"""SELECT key FROM (SELECT * FROM memories WHERE metadata @> $3 OFFSET 0) m
        WHERE project_id = $2 AND sensitivity <= $4::text::sensitivity AND {IS_CURRENT}
        ORDER BY key LIMIT 1""",
        *(turn.change.now, turn.project_id, _signed(fix), fix["sensitivity"]),
    )
    return key


async def _new(step: Step, turn: Turn, fix: Row) -> int | None:
    failed, is_as_learned, _ = fix["content"].partition(f" {PASSED_AFTER}: ")
    if not (failed.strip() and is_as_learned):
        return None
    memory = NewMemory(content=failed, kind="episode", metadata=_signed(fix))
    if not (made := await derive(turn, "failure", memory, [fix])):
        return None
    step.count("failures", made.is_new)
    return made.key


def _signed(fix: Row) -> dict[str, object]:
    return {"failure_signature": fix["metadata"]["error_signature"]}
