"""Reads the messages that no hook and no server has read."""

from datetime import datetime, timedelta

from memsys.activity.events import EVENT_COLUMNS, Event
from memsys.lifecycle.consolidation.batches import context_of, turn_of
from memsys.lifecycle.event_reversals import note
from memsys.observer.observer import MESSAGES_PER_STORE, Observer
from memsys.runs.run import Run, Step
from memsys.storage.database import Row

READERS = ("conversation", "observer", "user-model")


async def read_unread(run: Run, observer: Observer, idle: timedelta) -> None:
    """A turn under way is left: its later tool calls may show that it must not be kept."""

    async def work(step: Step) -> None:
        # A dry run leaves them unread, so the place in the session is kept too.
        last_id, place = step.cursor or ("", None)
        if not (session := await _next_session(step, last_id, bool(place), idle)):
            return
        events = await _unread(step, session, place if session["id"] == last_id else None)
        is_full = len(events) == MESSAGES_PER_STORE
        place = [events[-1].at.isoformat(), events[-1].key] if is_full else None
        step.resume_at = [session["id"], place]
        if events:
            await _read(step, observer, session, events)

    await run.each_project("read", work)


async def _next_session(step: Step, after: str, may_stay: bool, idle: timedelta) -> Row | None:
    run = step.run
    rows = await run.database.fetch(
        """SELECT s.id, s.ceiling, s.switches FROM (
            SELECT session_id, max(recorded_at) AS recorded_at FROM events
            WHERE is_unread AND project_id + 0 = $1 AND session_id >= $2
            GROUP BY session_id ORDER BY session_id
        ) e, LATERAL (SELECT * FROM sessions WHERE project_id = $1 AND id = e.session_id OFFSET 0) s
        WHERE (s.id > $2 OR $3) AND s.ceiling <= $4::text::sensitivity
            AND (s.ended_at >= s.last_event_at OR e.recorded_at <= $5)
        ORDER BY e.session_id LIMIT 1""",
        *(step.project.id, after, may_stay, run.caller.ceiling, run.now - idle),
    )
    return rows[0] if rows else None


async def _unread(step: Step, session: Row, place: tuple[str, int] | None) -> list[Event]:
    at, key = (datetime.fromisoformat(place[0]), place[1]) if place else (None, 0)
    rows = await step.run.database.fetch(
        f"""SELECT {EVENT_COLUMNS} FROM events
        WHERE session_id = $1 AND project_id = $2 AND is_unread
            AND sensitivity <= $3::text::sensitivity AND sensitivity <> 'restricted'
            AND (at, key) > (coalesce($4::timestamptz, '-infinity'), $5)
        ORDER BY at, key LIMIT {MESSAGES_PER_STORE}""",
        *(session["id"], step.project.id, session["ceiling"], at, key),
    )
    return [Event(**dict(row)) for row in rows]


async def _read(step: Step, observer: Observer, session: Row, events: list[Event]) -> None:
    wanted = {name for name in READERS if session["switches"].get(name, True)}
    context = context_of(session, step.context)
    made = await observer.harvest(context, session["id"], events, wanted)
    async with step.turn() as turn:
        claimed = await observer.claim(events, wanted, turn.change.connection)
        for key in sorted(claimed):
            note(turn, "read", key, event=key)
        counts = await observer.recorder.write(turn_of(session, turn), made, claimed)
        step.count("read", len(claimed))
        step.count("stored", counts["created"])
        step.count("reinforced", counts["duplicate"])
        step.count("proposed", counts["proposed"])
