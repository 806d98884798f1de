"""Summarises or consolidates the memories that a caller names. Small enough to do at once."""

import asyncio
from uuid import UUID

from pydantic import BaseModel

from memsys.errors import Conflict, InvalidArgument
from memsys.guidance.keeping import Keeper
from memsys.lifecycle.consolidation import levels
from memsys.lifecycle.consolidation.deriving import SOURCE_COLUMNS, Derived, derive
from memsys.lifecycle.consolidation.extracts import pick
from memsys.lifecycle.consolidation.wording import extracted
from memsys.memories import records
from memsys.model.access import Context
from memsys.model.memory import Hit
from memsys.model.requests import NewMemory
from memsys.observer.keeping import BY_RULES
from memsys.storage.database import Row

MOST_SOURCES = 200
MOST_SENTENCES = 30
SHARE_KEPT = 0.6
MIN_MATCH = 0.35
SHARE_OF_BEST_MATCH = 0.4
NO_EVIDENCE = "no evidence"


class Passage(BaseModel):
    text: str
    source_id: UUID


class Summary(BaseModel):
    summary: str | None
    passages: list[Passage] = []
    """Its lines, each with the memory that it quotes."""
    source_ids: list[UUID] = []
    method: str = BY_RULES
    id: UUID | None = None
    """If it was stored."""
    note: str | None = None
    degraded: list[str] = []


def on_subject(hits: list[Hit]) -> list[Hit]:
    """A recall always answers, even if nothing fits. An outdated value is left out too."""

    def match(hit: Hit) -> float:
        return sum((hit.explain or {})[signal] for signal in ("vector", "lexical", "exact"))

    floor = max([MIN_MATCH, *(SHARE_OF_BEST_MATCH * match(hit) for hit in hits)])
    return [hit for hit in hits if match(hit) >= floor and not hit.outdated_by]


async def summarise(
    keeper: Keeper, context: Context, ids: list[UUID], max_characters: int, is_stored: bool
) -> Summary:
    if not ids:
        return Summary(summary=None, note=NO_EVIDENCE)
    rows = await _sources(keeper, context, ids)
    texts = [levels.text_of(row) for row in rows]
    size = sum(map(len, texts))
    # Of a few short texts, one whole sentence says more than a share of their length.
    room = min(max(int(SHARE_KEPT * size), min(map(len, texts))), size - 1, max_characters)
    quotes = await asyncio.to_thread(pick, texts, room, MOST_SENTENCES)
    source_ids = [row["id"] for row in rows]
    if not quotes or (size <= max_characters and quotes[0].is_cut):
        return Summary(summary=None, source_ids=source_ids, note="too short to summarise")
    text = "\n".join(each.text for each in quotes)
    passages = [Passage(text=each.text, source_id=source_ids[each.source]) for each in quotes]
    summary = Summary(summary=text, passages=passages, source_ids=source_ids)
    if is_stored:
        memory = NewMemory(content=text, kind="reflection", metadata={"extractor": BY_RULES})
        summary.id = (await _keep(keeper, context, "summary", memory, rows, text)).id
    return summary


async def consolidate(keeper: Keeper, context: Context, ids: list[UUID]) -> Derived:
    if len(ids) < 2:
        raise InvalidArgument("ids: has one memory. Give two or more, or none for the project.")
    rows = await _sources(keeper, context, ids)
    level, texts = levels.above(rows), [levels.text_of(row) for row in rows]
    wording = await asyncio.to_thread(extracted, texts, level is levels.HEURISTIC)
    if not wording.text:
        raise InvalidArgument("ids: these memories have no sentence to quote. Give others.")
    return await _keep(keeper, context, level.name, level.memory(wording, rows), rows)


async def _sources(keeper: Keeper, context: Context, ids: list[UUID]) -> list[Row]:
    """Oldest first."""
    async with keeper.database.connection() as connection:
        for row in (await records.find(connection, context, ids, "ids")).values():
            records.require_present(row, keeper.clock(), "ids")
        return await connection.fetch(
            f"""SELECT {SOURCE_COLUMNS} FROM memories m
            WHERE id = ANY($1) AND sensitivity <= $2::text::sensitivity
            ORDER BY occurred_at, key""",
            *(ids, context.caller.ceiling),
        )


async def _keep(
    keeper: Keeper,
    context: Context,
    level: str,
    memory: NewMemory,
    rows: list[Row],
    variant: str = "",
) -> Derived:
    async with keeper.turn(context) as turn:
        # Forgetting a source reaches only its own project.
        if stray := next((row for row in rows if row["project_id"] != turn.project_id), None):
            raise InvalidArgument(
                f"ids: memory {stray['id']} is not in project {context.project!r}. "
                "Store only what is made of one project's memories."
            )
        if made := await derive(turn, level, memory, rows, variant, is_asked_for=True):
            return made
    raise Conflict("ids: one of these memories changed a moment ago. Try again.")
