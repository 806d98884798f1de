"""Memories made of other memories."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memsys.errors import InvalidArgument
from memsys.lifecycle.consolidation import condensing, standing
from memsys.lifecycle.consolidation.condensing import Summary
from memsys.lifecycle.consolidation.cycle import PHASES
from memsys.lifecycle.consolidation.standing import Standing, Weight
from memsys.memories.derivatives import DERIVED
from memsys.model import fields as f
from memsys.model.memory import Excerpt
from memsys.model.requests import Listing, Recall
from memsys.runs.record import RunRecord
from memsys_mcp_server.registry import Call, tool

WAIT_SECONDS = 50

Sources = Annotated[
    list[f.Id], Field(min_length=1, max_length=condensing.MOST_SOURCES), f.AsWordList, f.Distinct
]


class Consolidated(BaseModel):
    created: list[Excerpt]
    existing: UUID | None = None
    """What these ids gave before."""
    run: RunRecord | None = None


class Cycle(RunRecord):
    phases: dict[str, dict[str, int]]


class Weights(BaseModel):
    results: list[Weight]


async def _run(call: Call, workflow: str, dry_run: bool) -> RunRecord:
    call.context.project_to_write()
    record = await call.engine.runs.add(call.context, workflow, dry_run=dry_run)
    return await call.engine.runs.wait(record.run_id, WAIT_SECONDS)


@tool("memory", also_writes=True)
async def memory_consolidate(
    call: Call,
    operation: Literal["consolidate", "weight"] = "consolidate",
    ids: Sources | None = None,
    dry_run: bool = False,
    limit: f.Limit = 20,
) -> Consolidated | Weights:
    """Distil what recurs: episodes into facts, those into principles, those into heuristics, each
    citing its sources, which stay. Give ids, or none for the project. weight ranks derived
    memories by their evidence."""
    engine, context = call.engine, call.context
    if operation == "weight":
        now = engine.keeper.clock()
        return Weights(
            results=await standing.weigh(engine.database, context, now, ids or [], limit)
        )
    if not ids:
        run = await _run(call, "hierarchical-abstraction", dry_run)
        made = [UUID(id) for id in (run.output or {}).get("made", [])[:limit]]
        return Consolidated(created=await engine.activity.memories(context, made), run=run)
    if dry_run:
        raise InvalidArgument("dry_run: is for a whole project. Preview ids with memory_summarize.")
    context.project_to_write()
    derived = await condensing.consolidate(engine.keeper, context, ids)
    if not derived.is_new:
        return Consolidated(created=[], existing=derived.id)
    return Consolidated(created=await engine.activity.memories(context, [derived.id]))


@tool("memory", also_writes=True)
async def memory_summarize(
    call: Call,
    ids: Sources | None = None,
    query: f.QueryText | None = None,
    session_id: f.Label | None = None,
    tags: f.Tags = [],  # noqa: B006
    limit: f.Limit = 20,
    max_characters: Annotated[int, Field(ge=40, le=20_000), f.Number] = 1000,
    store: bool = False,
) -> Summary:
    """Summarise memories in their own sentences, each cited. Choose them by ids, or by query,
    session_id or tags. store keeps the summary as a memory; the sources stay."""
    engine, context = call.engine, call.context
    if bool(ids) == bool(query or session_id or tags):
        raise InvalidArgument("ids: give either ids, or any of query, session_id and tags.")
    if store:
        context.project_to_write()
    degraded: list[str] = []
    if not ids:
        ids, degraded = await _choose(call, query, session_id, tags, limit, with_global=not store)
    summary = await condensing.summarise(engine.keeper, context, ids, max_characters, store)
    return summary.model_copy(update={"degraded": degraded})


async def _choose(
    call: Call,
    query: str | None,
    session_id: str | None,
    tags: list[str],
    limit: int,
    with_global: bool,
) -> tuple[list[UUID], list[str]]:
    found: list[Excerpt]
    degraded: list[str] = []
    if query:
        wanted = Recall(
            query=query,
            session_id=session_id,
            tags=tags,
            limit=limit,
            explain=True,
            track_use=False,
        )
        recalled = await call.engine.searcher.recall(
            call.context, wanted, call.max_bytes, with_global
        )
        found, degraded = [*condensing.on_subject(recalled.results)], recalled.degraded
    else:
        listing = Listing(session_id=session_id, tags=tags, limit=limit)
        found = (await call.engine.reader.page(call.context, listing)).results
    own = (m for m in found if with_global or m.project == call.context.project)
    return [m.id for m in own if DERIVED in tags or DERIVED not in m.tags], degraded


@tool("memory", also_writes=True)
async def hippocampal_consolidation(
    call: Call,
    operation: Literal["run_cycle", "tier_transfer", "status"],
    dry_run: bool = False,
    limit: f.Limit = 20,
) -> Cycle | RunRecord | Standing:
    """Do the nightly upkeep of this project now. run_cycle replays, extracts, integrates, prunes
    and reorganises; tier_transfer moves between warm and cold; status counts tiers and stages, and
    lists new memories that nothing links to."""
    engine = call.engine
    if operation == "status":
        return await standing.standing(engine.database, call.context, engine.keeper.clock(), limit)
    if operation == "tier_transfer":
        return await _run(call, "tier-transfer", dry_run)
    run = await _run(call, standing.CYCLE, dry_run)
    phases = {phase: {n: run.counts.get(n, 0) for n in names} for phase, names in PHASES.items()}
    return Cycle(**dict(run), phases=phases)
