"""Conflicts between memories, and their topics."""

from typing import Annotated, Any, Literal

from pydantic import Field

from memsys.errors import InvalidArgument
from memsys.lifecycle.criteria import Criteria
from memsys.lifecycle.pairs import reviewing
from memsys.lifecycle.pairs.reviewing import Detected, Settled
from memsys.lifecycle.prune_preview import Pruning
from memsys.lifecycle.topics import Clusters, find_topics
from memsys.model import fields as f
from memsys.model.arguments import Arguments
from memsys.model.graph import Edges, Neighbourhood, NewEdge, Relation, Walk
from memsys.model.requests import Filters
from memsys.runs.record import RunRecord
from memsys_mcp_server.registry import Call, tool
from memsys_mcp_server.tools import graph, upkeep

Cosine = Annotated[float, Field(ge=0, le=1), f.Number]


class ConflictCall(Arguments):
    operation: Literal["detect", "resolve"] = "detect"
    content: f.QueryText | None = None
    """A statement to check without storing it."""
    id: f.Id | None = None
    """Only this memory's conflicts."""
    limit: f.Limit = 20
    keep: f.Id | None = None
    retire: f.Id | None = None
    dry_run: bool = False


class OrganizeCall(Arguments):
    operation: Literal["link", "unlink", "traverse", "cluster", "prune"]
    from_id: f.Id | None = None
    to_id: f.Id | None = None
    relation: Relation | None = None
    id: f.Id | None = None
    """The memory to traverse from, or the edge to unlink."""
    depth: f.Depth = 2
    tags: f.Tags = []
    kinds: f.Kinds = []
    min_cosine: Cosine | None = None
    """Higher gives smaller clusters."""
    propose: bool = False
    """With cluster: put merges of near-duplicates in the inbox instead."""
    criteria: Criteria | None = None
    dry_run: bool = False
    limit: f.Limit = 20


@tool("memory", also_writes=True)
async def contradiction_check(call: Call, request: ConflictCall) -> Detected | Settled | RunRecord:
    """detect lists memories that give another value for the same subject, or deny it: against
    content, for one id, or in the project. resolve supersedes retire with keep. Without those it
    settles the project's clear conflicts, and sends the rest to the inbox."""
    keeper, context = call.engine.keeper, call.context
    if request.operation == "detect":
        if request.content:
            _takes(request, "detect with content", "content", "limit")
            searcher = call.engine.searcher
            return await reviewing.against_text(searcher, context, request.content, request.limit)
        _takes(request, "detect", "id", "limit")
        return await reviewing.open_conflicts(keeper, context, request.id, request.limit)
    if not (request.keep or request.retire):
        _takes(request, "resolve", "dry_run")
        return await _run(call, "conflict-resolver", request.dry_run)
    _takes(request, "resolve with keep and retire", "keep", "retire")
    keep, retire = _needs(request, "keep", "retire")
    return await reviewing.settle(keeper, context, keep, retire)


@tool("memory", also_writes=True)
async def memory_organize(
    call: Call, request: OrganizeCall
) -> Edges | Neighbourhood | Clusters | Pruning | RunRecord:
    """cluster shows the topics of the project's latest memories. link and unlink (from_id, to_id)
    and traverse (id) work on the graph, and prune (criteria) is memory_prune's execute."""
    if request.operation == "link":
        _takes(request, "link", "from_id", "to_id", "relation")
        source, target = _needs(request, "from_id", "to_id")
        edge = NewEdge(from_id=source, to_id=target, relation=request.relation or "related")
        return await graph.graph_store(call, [edge])
    if request.operation == "unlink":
        return await _unlink(call, request)
    if request.operation == "traverse":
        _takes(request, "traverse", "id", "depth", "relation", "limit")
        (id,) = _needs(request, "id")
        walk = Walk(id=id, depth=request.depth, relation=request.relation, limit=request.limit)
        return await call.engine.walker.around(call.context, walk)
    if request.operation == "prune":
        _takes(request, "prune", "criteria", "limit", "dry_run")
        return await upkeep.memory_prune(
            call, "execute", request.criteria, limit=request.limit, dry_run=request.dry_run
        )
    if request.propose:
        _takes(request, "cluster with propose", "propose", "min_cosine", "dry_run")
        given = {} if request.min_cosine is None else {"min_cosine": request.min_cosine}
        return await _run(call, "organize-clusters", request.dry_run, given)
    _takes(request, "cluster", "tags", "kinds", "min_cosine", "limit")
    engine, filters = call.engine, Filters(tags=request.tags, kinds=request.kinds)
    space = engine.models.serving.space
    return await find_topics(
        engine.keeper, space, call.context, filters, request.min_cosine, request.limit
    )


async def _unlink(call: Call, request: OrganizeCall) -> Edges:
    call.context.caller.require("write")
    if request.id:
        _takes(request, "unlink with id", "id")
        return await graph.graph_store(call, remove=[request.id])
    _takes(request, "unlink", "from_id", "to_id", "relation")
    one, other = _needs(request, "from_id", "to_id")
    ids = await reviewing.edges_between(
        call.engine.keeper, call.context, one, other, request.relation
    )
    return await graph.graph_store(call, remove=ids) if ids else Edges(edges=[], removed=[])


async def _run(
    call: Call, name: str, dry_run: bool, given: dict[str, Any] | None = None
) -> RunRecord:
    record = await call.engine.runs.add(call.context, name, dry_run=dry_run, given=given)
    return await call.engine.runs.wait(record.run_id, upkeep.RUN_SECONDS)


def _needs(request: ConflictCall | OrganizeCall, *names: str) -> list[Any]:
    for name in names:
        if getattr(request, name) is None:
            wanted = " and ".join(names)
            raise InvalidArgument(f"{name}: is missing. {request.operation} needs {wanted}.")
    return [getattr(request, name) for name in names]


def _takes(request: Arguments, action: str, *names: str) -> None:
    """An ignored dry_run or id would change more than the caller meant."""
    for name in request.model_dump(exclude_defaults=True, exclude={"operation", "project", *names}):
        raise InvalidArgument(f"{name}: is not used by {action}. Leave it out.")
