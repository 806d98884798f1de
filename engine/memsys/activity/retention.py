"""How long raw events are kept. The memories made of them stay."""

from datetime import timedelta

from memsys.activity.events import TRANSCRIPT
from memsys.clock import Clock
from memsys.storage.database import Database

PAGE = 2000
SWEEP_SECONDS = 3600.0

_DUE = f"""SELECT key, kind = ANY($2) AND EXISTS (
        SELECT FROM sessions s WHERE s.project_id = e.project_id AND s.id = e.session_id
        AND archived_at IS NOT NULL) AS is_kept
    FROM events e WHERE NOT is_archived AND recorded_at < $1 AND NOT is_unread
    LIMIT {PAGE} FOR UPDATE SKIP LOCKED"""


class Retention:
    def __init__(
        self, database: Database, clock: Clock, event_days: int, transcript_days: int
    ) -> None:
        self._database = database
        self._clock = clock
        self._events_last = timedelta(days=event_days)
        self._transcripts_last = timedelta(days=max(transcript_days, event_days))

    async def sweep(self) -> bool:
        """One page. True if more is due."""
        now = self._clock()
        async with self._database.connection() as connection:
            due = await connection.fetchval(
                f"""WITH due AS ({_DUE}), dropped AS (
                    DELETE FROM events WHERE key = ANY(ARRAY(SELECT key FROM due WHERE NOT is_kept))
                ), kept AS (
                    UPDATE events SET is_archived = true, output = NULL
                    WHERE key = ANY(ARRAY(SELECT key FROM due WHERE is_kept))
                )
                SELECT count(*) FROM due""",
                now - self._events_last,
                TRANSCRIPT,
            )
            lapsed = await connection.fetch(
                f"""DELETE FROM events WHERE key = ANY(ARRAY(
                    SELECT key FROM events WHERE is_archived AND recorded_at < $1
                    LIMIT {PAGE} FOR UPDATE SKIP LOCKED)) RETURNING key""",
                now - self._transcripts_last,
            )
            if PAGE in (due, len(lapsed)):
                return True
            await connection.execute(
                """WITH forgotten AS (DELETE FROM injections WHERE at < $1)
                DELETE FROM sessions s WHERE last_event_at < $1 AND NOT EXISTS (
                    SELECT FROM events WHERE session_id = s.id AND project_id = s.project_id)""",
                now - self._events_last,
            )
        return False
