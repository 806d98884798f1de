"""The routes that list workflows, and queue, show and undo their runs. A worker does the work."""

import asyncio
import math
import time
from typing import Any
from uuid import UUID

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from memsys.engine import Engine
from memsys.errors import InvalidArgument, Unavailable
from memsys.model.arguments import Arguments
from memsys.runs import history
from memsys.runs.record import RunRecord
from memsys.runs.requests import RunRequest, UndoRequest, ask_for_run, ask_for_undo
from memsys.runs.timetable import Standing, Timetable
from memsys_mcp_server.responses import ErrorReply, json_body

LOOK_UP_SECONDS = 2.0
"""How often a wait asks whether anyone still listens, and anyone still works."""


class WorkflowList(BaseModel):
    workflows: list[Standing]


class RunList(BaseModel):
    runs: list[RunRecord]


class Patience(Arguments):
    wait: int = Field(0, ge=0, le=3600)


def workflow_routes(engine: Engine, timetable: Timetable) -> APIRouter:
    routes = APIRouter(prefix="/v1/workflows", responses={"default": {"model": ErrorReply}})

    async def awaited(request: Request, id: UUID, seconds: float) -> RunRecord:
        deadline = time.monotonic() + seconds
        while True:
            left = min(LOOK_UP_SECONDS, deadline - time.monotonic())
            try:
                record = await engine.runs.wait(id, left)
            except asyncio.CancelledError:  # by a server whose time to drain is up
                raise Unavailable(f"server: is stopping. Run {id} goes on; ask for it.") from None
            if record.is_over or time.monotonic() >= deadline or await request.is_disconnected():
                return record
            # An attempt that was cut short has no worker either, for a moment.
            if not record.attempts and id in [each.run_id for each in await timetable.unclaimed()]:
                raise Unavailable(
                    f"worker: none takes run {id}, which stays queued. Run memsys doctor."
                )

    @routes.get("")
    async def list_workflows(request: Request) -> WorkflowList:
        standings = await timetable.standings()
        last_runs = [each.last_run for each in standings if each.last_run]
        ids = [run.run_id for run in last_runs]
        visible = await history.visible(engine.database, request.state.caller, ids)
        for run in last_runs:
            if run.run_id not in visible:
                run.counts, run.output, run.error = {}, None, None
        return WorkflowList(workflows=standings)

    @routes.post("/{name}/run", openapi_extra=_body(RunRequest))
    async def run_workflow(request: Request, name: str) -> RunRecord:
        asked = RunRequest.parse(await json_body(request))
        await engine.usage.flush()  # so that the run sees the recalls that came before it
        await engine.traces.flush()
        record = await ask_for_run(engine.runs, request.state.caller, name, asked)
        return await awaited(request, record.run_id, math.inf) if asked.wait else record

    @routes.get("/runs")
    async def list_runs(request: Request) -> RunList:
        """Newest first. Takes workflow, project, status, before and limit as query parameters."""
        wanted = history.RunsWanted.parse(dict(request.query_params))
        return RunList(runs=await history.runs(engine.database, request.state.caller, wanted))

    @routes.get("/runs/{run_id}")
    async def read_run(request: Request, run_id: str) -> RunRecord:
        """With the query parameter wait, waits up to so many seconds for its end."""
        seconds = Patience.parse(dict(request.query_params)).wait
        await history.require_visible(engine.database, request.state.caller, id := _id(run_id))
        return history.as_shown_to(request.state.caller, await awaited(request, id, seconds))

    @routes.post("/runs/{run_id}/undo", openapi_extra=_body(UndoRequest))
    async def undo_run(request: Request, run_id: str) -> RunRecord:
        """The reply is the undo's own run."""
        asked = UndoRequest.parse(await json_body(request))
        await history.require_visible(engine.database, request.state.caller, id := _id(run_id))
        record = await ask_for_undo(engine.runs, request.state.caller, id)
        return await awaited(request, record.run_id, math.inf) if asked.wait else record

    return routes


def _id(text: str) -> UUID:
    try:
        return UUID(text)
    except ValueError:
        raise InvalidArgument(
            f"run_id: {text[:60]!r} is no UUID. Find it with memsys workflow runs."
        ) from None


def _body(model: type[Arguments]) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}
