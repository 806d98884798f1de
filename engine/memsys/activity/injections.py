"""Knows what an agent's context window already holds, so that nothing is put there twice."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from memsys.recall.usage import UsageLog
from memsys.storage.database import Database


@dataclass(frozen=True)
class Window:
    session_id: str
    author: str
    agent_id: str
    """Empty for the main agent. Each subagent has a window of its own."""


class Injections:
    def __init__(self, database: Database, usage: UsageLog) -> None:
        self._database = database
        self._usage = usage

    async def claim(
        self, window: Window, subjects: list[UUID], at: datetime, counts_as_use: bool = False
    ) -> set[UUID]:
        """Those that the window lacked. Of parallel hooks, one gets each."""
        rows = await self._database.fetch(
            """INSERT INTO injections (session_id, author, agent_id, subject, at)
            SELECT $1, $2, $3, subject, $5
            FROM unnest($4::uuid[]) subject, set_config('synchronous_commit', 'off', true)
            ON CONFLICT DO NOTHING
            RETURNING subject, (SELECT key FROM memories WHERE id = subject)""",
            *(window.session_id, window.author, window.agent_id),
            sorted(subjects),  # in one order, so that two claims cannot deadlock
            at,
        )
        if counts_as_use:
            self._usage.note([row["key"] for row in rows if row["key"]])
        return {row["subject"] for row in rows}

    async def clear(self, window: Window, before: datetime) -> None:
        await self._database.execute(
            """DELETE FROM injections
            WHERE session_id = $1 AND author = $2 AND agent_id = $3 AND at < $4""",
            *(window.session_id, window.author, window.agent_id, before),
        )
