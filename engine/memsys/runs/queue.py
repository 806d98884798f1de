"""The queue of runs. Whoever holds a workflow's lock does its runs, the interrupted one first."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID, uuid4

from memsys.errors import NotFound
from memsys.guidance.keeping import Keeper
from memsys.model.access import ALL_PROJECTS, Context
from memsys.runs.record import COLUMNS, Cause, RunRecord
from memsys.runs.run import Run
from memsys.workflow_list import workflows

POLL_SECONDS = 0.1
IS_OPEN = "status IN ('queued', 'running')"
UNDO = "undo"
"""Stands for the workflow in the run that takes another back."""


def runnable() -> set[str]:
    """The queue may also hold what only another release knows."""
    return {*workflows(), UNDO}


class Runs:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._database = keeper.database
        self.was_added = asyncio.Event()
        """Set by each `add` in this process, for whoever starts the worker."""

    async def add(
        self,
        context: Context,
        workflow: str,
        *,
        cause: Cause = "request",
        dry_run: bool = False,
        given: dict[str, Any] | None = None,
    ) -> RunRecord:
        """It sees what the caller may. A schedule gets its unfinished run back, not a second."""
        if context.project == ALL_PROJECTS:
            context.caller.require_full_admin("run a workflow in every project")
        else:
            context.project_to_write()
        async with self._database.transaction() as connection:
            await connection.execute("SELECT pg_advisory_xact_lock(hashtext('workflow runs'))")
            row = cause == "schedule" and await connection.fetchrow(
                f"""SELECT {COLUMNS} FROM workflow_runs
                WHERE workflow = $1 AND {IS_OPEN} AND cause = 'schedule'""",
                workflow,
            )
            if not row:
                (row,) = await connection.fetch(
                    f"""INSERT INTO workflow_runs (id, workflow, cause, requested_by, only_project,
                        ceiling, dry_run, input, queued_at)
                    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) RETURNING {COLUMNS}""",
                    uuid4(),
                    workflow,
                    cause,
                    context.caller.name,
                    None if context.project == ALL_PROJECTS else context.project,
                    context.caller.ceiling,
                    dry_run,
                    given or {},
                    self._keeper.clock(),
                )
        self.was_added.set()
        return RunRecord(**dict(row))

    async def get(self, id: UUID) -> RunRecord:
        rows = await self._database.fetch(f"SELECT {COLUMNS} FROM workflow_runs WHERE id = $1", id)
        if not rows:
            raise NotFound(f"run_id: there is no run {id}. Find it with memsys workflow runs.")
        return RunRecord(**dict(rows[0]))

    async def wait(self, id: UUID, seconds: float) -> RunRecord:
        """As it is when it ends, or else when the time is up."""
        now = asyncio.get_running_loop().time
        deadline = now() + seconds
        while not (record := await self.get(id)).is_over and now() < deadline:
            await asyncio.sleep(POLL_SECONDS)
        return record

    async def unfinished(self) -> list[str]:
        """The workflows that have a run to start or resume, the longest waiting first."""
        rows = await self._database.fetch(
            f"SELECT workflow FROM workflow_runs WHERE {IS_OPEN} GROUP BY 1 ORDER BY min(turn)"
        )
        return [row["workflow"] for row in rows]

    @asynccontextmanager
    async def lock(self, workflow: str) -> AsyncIterator[bool]:
        """False if a twin has it. It ends with the connection, so a killed holder frees it."""
        key = "hashtext('workflow'), hashtext($1)"
        async with self._database.private_connection() as connection:
            is_mine = await connection.fetchval(f"SELECT pg_try_advisory_lock({key})", workflow)
            yield is_mine
            if is_mine:  # closing frees it only a moment later
                await connection.execute(f"SELECT pg_advisory_unlock({key})", workflow)

    async def start_next(self, workflow: str) -> Run | None:
        """Hold the workflow's lock."""
        rows = await self._database.fetch(
            f"""UPDATE workflow_runs SET status = 'running', attempts = attempts + 1,
                started_at = coalesce(started_at, $2)
            WHERE id = (SELECT id FROM workflow_runs WHERE workflow = $1 AND {IS_OPEN}
                ORDER BY turn LIMIT 1)
            RETURNING {COLUMNS}, ceiling::text, input, checkpoint""",
            workflow,
            self._keeper.clock(),
        )
        return Run(self._keeper, rows[0]) if rows else None
