"""A write transaction that records what it did."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from memsys.clock import Clock
from memsys.model.access import SCRATCH_PREFIX, Context
from memsys.storage.database import Connection, Database


@dataclass
class Change:
    connection: Connection
    actor: str
    now: datetime
    run_id: UUID = field(default_factory=uuid4)
    _entries: list[tuple[Any, ...]] = field(default_factory=list)

    def record(self, action: str, project_id: int, subject: UUID, **detail: Any) -> None:
        """`detail` holds what an undo needs, and never a memory's text."""
        self._entries.append(
            (self.now, self.run_id, self.actor, action, project_id, subject, detail)
        )


@asynccontextmanager
async def journalled(database: Database, context: Context, clock: Clock) -> AsyncIterator[Change]:
    async with database.queue(context.project), database.transaction() as connection:
        change = Change(connection, context.caller.name, clock(), context.run_id or uuid4())
        yield change
        if change._entries:
            await connection.executemany(
                f"""INSERT INTO journal (at, run_id, actor, action, project_id, subject, detail)
                SELECT $1, $2, $3, $4, id, $6, $7 FROM projects
                WHERE id = $5 AND NOT starts_with(name, '{SCRATCH_PREFIX}')""",
                change._entries,
            )
