"""The rest of the tools that handle memories."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from memsys.errors import Conflict, InvalidArgument, NotFound
from memsys.memories.scratch import DEFAULT_TTL_SECONDS, Note
from memsys.model import fields as f
from memsys.model.memory import Memory, Stored
from memsys.model.requests import Edit, NewMemory
from memsys_mcp_server.registry import Call, tool

NewMemories = Annotated[list[NewMemory], Field(min_length=1, max_length=f.MAX_BATCH), f.AsList]


class StoredBatch(BaseModel):
    results: list[Stored]


class Notes(BaseModel):
    notes: list[Note]
    stored: Stored | None = None
    """The memory that keep made."""


@tool("memory", "write")
async def memory_create(call: Call, items: NewMemories) -> StoredBatch:
    """Store up to 1,000 memories, each with the arguments of memory_store. All are stored, or
    none."""
    return StoredBatch(results=await call.engine.storer.store_all(call.context, items))


@tool("memory", "write")
async def memory_restore(call: Call, id: f.Id) -> Memory:
    """Bring back a memory, with its id and edges: one forgotten in the last 30 days and not
    purged, or one that is expired, archived or superseded."""
    return await call.engine.forgetter.restore(call.context, id)


@tool("memory", "write")
async def memory_promote(call: Call, id: f.Id, tier: f.Tier) -> Memory:
    """Move a memory to another tier. Use hot for one you expect to need often. Recall searches
    every tier."""
    return await call.engine.editor.edit(call.context, Edit(id=id, tier=tier))


@tool("memory", also_writes=True)
async def memory_scratch(
    call: Call,
    operation: Literal["create", "read", "update", "delete", "list", "clear", "keep"],
    session_id: f.Label,
    key: f.Label | None = None,
    content: f.Content | None = None,
    ttl_seconds: f.Ttl = DEFAULT_TTL_SECONDS,
) -> Notes:
    """Keep working notes for one session or task. They last an hour and recall never sees them.
    list and clear act on all of them and the rest on one key; keep turns a note into a memory."""
    scratch, context = call.engine.scratch, call.context
    if operation not in ("read", "list"):
        context.project_to_write()
    if operation in ("list", "clear"):
        act = scratch.read if operation == "list" else scratch.delete
        return Notes(notes=await act(context, session_id, None))
    if key is None:
        raise InvalidArgument(f"key: is missing. {operation} needs one.")
    notes = await scratch.read(context, session_id, key)
    if notes and operation == "create":
        raise Conflict(f"key: {key!r} already has a note. Use update, or another key.")
    if not notes and operation != "create":
        raise NotFound(f"key: {key!r} has no note, or it has expired. Use create.")
    if operation in ("create", "update"):
        if content is None:
            raise InvalidArgument(f"content: is missing. {operation} needs it.")
        return Notes(notes=[await scratch.write(context, session_id, key, content, ttl_seconds)])
    stored = None
    if operation == "keep":
        memory = NewMemory(content=notes[0].content, session_id=session_id)
        stored = await call.engine.storer.store(context, memory)
    if operation != "read":
        await scratch.delete(context, session_id, key)
    return Notes(notes=notes, stored=stored)
