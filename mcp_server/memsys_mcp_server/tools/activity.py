"""Tools that read the activity log."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field

from memsys.activity.episodes import Episode
from memsys.activity.traces import SessionRecalled, Trace
from memsys.activity.trajectories import Steps, Trajectory
from memsys.activity.turns import Result
from memsys.errors import InvalidArgument
from memsys.model import fields as f
from memsys.model.memory import Stored
from memsys_mcp_server.registry import Call, tool

Value = TypeVar("Value")
Sentence = Annotated[f.Content, Field(max_length=2000)]


class Episodes(BaseModel):
    results: list[Episode]


class Trajectories(BaseModel):
    results: list[Trajectory]


def _needed(value: Value | None, name: str, operation: str) -> Value:
    if value is None:
        raise InvalidArgument(f"{name}: is missing. {operation} needs it.")
    return value


@tool("activity", also_writes=True)
async def episode(
    call: Call,
    operation: Literal["start", "update", "complete", "search", "get"],
    task: Sentence | None = None,
    id: f.Id | None = None,
    note: Sentence | None = None,
    files: f.Files = [],  # noqa: B006
    outcome: Result | None = None,
    query: f.QueryText | None = None,
    session_id: f.Label | None = None,
    limit: f.Limit = 5,
) -> Episode | Episodes:
    """Mark a larger task: start with task, update with a note, complete with id. Its duration,
    tools, files and outcome come from the logged events. search finds earlier ones by query."""
    episodes, context = call.engine.episodes, call.context
    if operation == "search":
        wanted = _needed(query or task, "query", operation)
        return Episodes(results=await episodes.search(context, wanted, limit))
    if operation == "start":
        session_id = session_id or await call.engine.sessions.current(context)
        return await episodes.start(context, _needed(task, "task", operation), session_id, files)
    id = _needed(id, "id", operation)
    if operation == "get":
        return await episodes.get(context, id)
    if operation == "update" and not files:
        _needed(note, "note", operation)
    return await episodes.change(context, id, note, files, operation == "complete", outcome)


@tool("activity", also_writes=True)
async def trajectory(
    call: Call,
    operation: Literal["store", "recall", "feedback"],
    task: Sentence | None = None,
    steps: Steps | None = None,
    outcome: Result = "unknown",
    id: f.Id | None = None,
    helpful: bool | None = None,
    limit: f.Limit = 3,
) -> Stored | Trajectories | Trajectory:
    """Before a task, recall the tool calls of similar earlier ones, failures included. feedback
    says whether one was helpful. Hooks store them; store adds one by hand."""
    runs, context = call.engine.trajectories, call.context
    if operation == "feedback":
        is_helpful = _needed(helpful, "helpful", operation)
        return await runs.vote(context, _needed(id, "id", operation), is_helpful)
    task = _needed(task, "task", operation)
    if operation == "store":
        return await runs.store(context, task, _needed(steps, "steps", operation), outcome)
    return Trajectories(results=await runs.recall(context, task, limit))


@tool("activity")
async def session_recalled(
    call: Call, session_id: f.Label | None = None, limit: f.Limit = 20
) -> SessionRecalled:
    """List the memories that a session was shown, by hooks and by recalls, with its last traces.
    With no session_id, the one that was active last."""
    session_id = await call.engine.sessions.given_or_current(call.context, session_id)
    return await call.engine.traces.of_session(call.context, session_id, limit)


@tool("activity", "write")
async def memory_trace_feedback(
    call: Call,
    trace_id: f.Id,
    used: f.Ids = [],  # noqa: B006
    ignored: f.Ids = [],  # noqa: B006
) -> Trace:
    """Say which memories of a recall's trace were used, and which were ignored."""
    if not (used or ignored):
        raise InvalidArgument("used: is missing. Give used, ignored or both.")
    return await call.engine.traces.give_feedback(call.context, trace_id, used, ignored)
