"""The lifecycle of a memory: confirming, pinning and pruning it, and closing a session."""

from typing import Literal

from memsys.errors import InvalidArgument
from memsys.lifecycle import prune_preview
from memsys.lifecycle.confirming import Confirmer
from memsys.lifecycle.criteria import Criteria
from memsys.lifecycle.digest import Digest, Digester
from memsys.lifecycle.prune_preview import Pruning
from memsys.model import fields as f
from memsys.model.memory import Memory
from memsys.model.requests import Edit
from memsys_mcp_server.registry import Call, tool

RUN_SECONDS = 50


@tool("memory", "write")
async def memory_verify(call: Call, id: f.Id) -> Memory:
    """Record that you checked a memory and it is still true. It resets its decay, clears a stale
    mark, and ranks it above any memory that contradicts it."""
    return await Confirmer(call.engine.keeper, call.engine.reader).verify(call.context, id)


@tool("memory", "write")
async def memory_boost(call: Call, id: f.Id) -> Memory:
    """Record that a memory really helped, so that it ranks higher and fades more slowly."""
    return await Confirmer(call.engine.keeper, call.engine.reader).boost(call.context, id)


@tool("memory", "write")
async def pin_memory(call: Call, id: f.Id, pinned: bool = True) -> Memory:
    """Pin a memory that must always be at hand, or unpin it. A pinned one stays hot, is in every
    brief, and is never pruned."""
    return await call.engine.editor.edit(call.context, Edit(id=id, pinned=pinned))


@tool("memory", also_writes=True)
async def memory_prune(
    call: Call,
    operation: Literal["identify", "explain", "execute"],
    criteria: Criteria | None = None,
    id: f.Id | None = None,
    limit: f.Limit = 20,
    dry_run: bool = False,
) -> Pruning:
    """Tidy idle memories. identify lists those that meet the criteria, explain says why one is
    pruned or spared, and execute moves them to the cold tier and proposes archiving them to the
    user. Without criteria, nothing is selected."""
    engine, context, criteria = call.engine, call.context, criteria or Criteria()
    if id:
        criteria = criteria.model_copy(update={"ids": list(dict.fromkeys([*criteria.ids, id]))})
    if operation == "execute":
        context.project_to_write()
    await engine.usage.flush()
    if operation == "explain" and id:
        return Pruning(results=await prune_preview.explain(engine.keeper, context, [id]), total=1)
    if operation == "explain" and criteria.is_empty:
        raise InvalidArgument("id: is missing. explain needs an id or criteria.")
    found = await prune_preview.identify(engine.keeper, context, criteria, limit)
    if operation == "explain":
        ids = [each.id for each in found.results]
        found.results = await prune_preview.explain(engine.keeper, context, ids)
    if operation == "execute" and found.total:
        given = {"criteria": criteria.model_dump(mode="json", exclude_defaults=True)}
        queued = await engine.runs.add(context, "active-pruning", dry_run=dry_run, given=given)
        found.run = await engine.runs.wait(queued.run_id, RUN_SECONDS)
    return found


@tool("memory", "write")
async def memory_digest(
    call: Call, session_id: f.Label | None = None, text: f.QueryText | None = None
) -> Digest:
    """Close a session. It proposes the values, preferences and decisions that the user stated, in
    captured turns or in text (their own words), and stores none unconfirmed. It also runs the
    upkeep, lists questions that recall could not answer, and warns of a missing backup."""
    engine = call.engine
    call.context.project_to_write()
    await engine.usage.flush()
    await engine.traces.flush()
    digester = Digester(engine.keeper, engine.runs, engine.activity, engine.briefer)
    return await digester.digest(call.context, session_id, text)
