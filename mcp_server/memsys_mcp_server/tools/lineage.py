"""Where a memory came from, and what follows from it."""

from typing import Literal

from memsys.errors import InvalidArgument
from memsys.graph import lineage
from memsys.graph.lineage import Causality, Descent
from memsys.lifecycle.consolidation import provenance
from memsys.lifecycle.consolidation.provenance import Provenance
from memsys.model import fields as f
from memsys.model.graph import Neighbourhood
from memsys_mcp_server.registry import Call, tool


@tool("graph")
async def memory_trace(call: Call, request: Descent) -> Causality:
    """Show what led to a memory and what came of it, in order, along causal edges such as
    caused_by and resolved_by."""
    return await lineage.trace(call.engine.graph_views, call.context, request)


@tool("graph")
async def memory_impact(call: Call, request: Descent) -> Neighbourhood:
    """Before changing or forgetting a memory, list all that depend on it, at any distance."""
    return await lineage.impact(call.engine.graph_views, call.context, request)


@tool("graph", also_writes=True)
async def memory_provenance(
    call: Call,
    request: Descent,
    operation: Literal["create", "trace"] = "trace",
    source_ids: f.Ids | None = None,
) -> Provenance:
    """trace follows a memory back to its source memories and events, and says which sources have
    changed since. create records that it was derived from source_ids, with their hashes."""
    engine = call.engine
    if operation == "create":
        call.context.caller.require("write")
        if not source_ids:
            raise InvalidArgument("source_ids: is missing. create needs it.")
        await provenance.record(engine.database, engine.edges, call.context, request.id, source_ids)
    elif source_ids:
        raise InvalidArgument("source_ids: is only for create. Give that operation.")
    return await provenance.trace(engine.graph_views, call.context, request)
