"""The six everyday tools, which a client always loads."""

from typing import Annotated

from pydantic import BaseModel, Field, WithJsonSchema

from memsys.activity.traces import TracedRecall
from memsys.errors import InvalidArgument
from memsys.model import fields as f
from memsys.model.memory import (
    Edited,
    ForgetPreview,
    Forgotten,
    Memory,
    MemoryWithHistory,
    Page,
    Recalled,
    Stored,
)
from memsys.model.requests import Changes, Edit, Listing, NewMemory, Recall
from memsys_mcp_server.registry import Call, tool

# Spelling the fields out again would add a kilobyte to every conversation.
Edits = Annotated[
    list[Edit],
    Field(min_length=1, max_length=f.MAX_BATCH),
    f.AsList,
    WithJsonSchema({"type": "array", "items": {"type": "object"}}),
]


class EditedBatch(BaseModel):
    results: list[Edited]


@tool("core", "write")
async def memory_store(call: Call, request: NewMemory) -> Stored:
    """Remember a fact, decision, preference or fix for later conversations. Repeats are safe.
    If the reply lists conflicts that this replaces, store it again with supersedes."""
    return await call.engine.storer.store(call.context, request)


@tool("core")
async def memory_recall(call: Call, request: Recall) -> Recalled | TracedRecall:
    """Search memories by meaning, words and date, best first. Use it before you start a task or
    ask the user what they may have said before."""
    recalled = await call.engine.searcher.recall(call.context, request, call.max_bytes)
    if not request.track_use:
        return recalled
    return call.engine.traces.note(call.context, request.query, recalled)


@tool("core")
async def memory_list(call: Call, request: Listing) -> Page:
    """List a project's memories, newest first. Pass next_cursor as cursor for the next page."""
    return await call.engine.reader.page(call.context, request, call.max_bytes)


@tool("core")
async def memory_get(call: Call, id: f.Id, history: bool = False) -> Memory | MemoryWithHistory:
    """Read one memory in full, with its versions if history is true."""
    return await call.engine.reader.get(call.context, id, history)


@tool("core", "write")
async def memory_update(
    call: Call, request: Changes, id: f.Id | None = None, items: Edits | None = None
) -> Edited | EditedBatch:
    """Correct a memory: give id and the fields to change, or a list of those as items. The old
    version is kept. Metadata is merged, and a null value removes its key."""
    changes = {name: getattr(request, name) for name in Changes.model_fields}
    given = [name for name, value in changes.items() if value is not None]
    if items:
        if id or given:
            raise InvalidArgument(
                "items: cannot be mixed with other fields. Put them in each item."
            )
        return EditedBatch(results=await call.engine.editor.edit_all(call.context, items))
    if id is None:
        raise InvalidArgument("id: is missing. Give id and the fields to change, or items.")
    if not given:
        raise InvalidArgument("arguments: name nothing to change. Give a field, such as content.")
    return await call.engine.editor.edit(call.context, Edit.model_construct(None, id=id, **changes))


@tool("core", "write", destructive=True)
async def memory_forget(
    call: Call,
    ids: f.Ids | None = None,
    query: f.QueryText | None = None,
    limit: f.Limit = 10,
    confirm_token: f.Label | None = None,
    purge: bool = False,
) -> ForgetPreview | Forgotten:
    """Forget in two steps. Give ids or query to get a preview and a confirm_token; then give that
    token, with ids to keep to some of them. Captured turns that repeat one are previewed too, and
    should go with it. Restorable for 30 days, unless the second step has purge."""
    forgetter = call.engine.forgetter
    if confirm_token:
        if ids == []:
            raise InvalidArgument("ids: is empty. Leave it out to forget all that was previewed.")
        return await forgetter.confirm(call.context, confirm_token, purge, ids)
    if ids and not query:
        return await forgetter.preview_ids(call.context, ids)
    if query and not ids:
        return await forgetter.preview_matches(call.context, query, limit)
    raise InvalidArgument("ids: give either ids or query, to say what to forget.")
