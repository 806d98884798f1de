"""Shows conflicts to a caller, and settles one as they say."""

from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic import BaseModel

from memsys.errors import Conflict, InvalidArgument
from memsys.guidance.keeping import Keeper
from memsys.lifecycle.pairs import judging
from memsys.lifecycle.pairs.statements import age_order, is_current
from memsys.lifecycle.pairs.superseding import supersede
from memsys.memories import records
from memsys.model.access import Context
from memsys.model.requests import Filters, Recall
from memsys.recall.search import Searcher
from memsys.storage.database import Parameters, Row
from memsys.storage.selection import Selection
from memsys.text.conflicts import MAX_CHARACTERS
from memsys.text.restating import restates
from memsys.text.rivalry import rivalry

CANDIDATES = 50
SHOWN_CHARACTERS = 500


class Side(BaseModel):
    id: UUID
    content: str
    occurred_at: datetime


class OpenConflict(BaseModel):
    older: Side
    newer: Side | None
    """None for the text that was given."""
    differs_in: str | None
    """polarity, number, name or change; or the reason that a caller gave for the edge."""
    doubt: str | None = None
    """Why conflict-resolver leaves it to a person."""
    edge_id: UUID | None = None


class Detected(BaseModel):
    conflicts: list[OpenConflict]
    truncated: bool = False
    degraded: list[str] = []


class Settled(BaseModel):
    kept: UUID
    superseded: UUID


async def against_text(searcher: Searcher, context: Context, text: str, limit: int) -> Detected:
    """Nothing is stored."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidArgument(
            f"content: is longer than {MAX_CHARACTERS:,} characters. Check one statement at a time."
        )
    recalled = await searcher.recall(context, Recall(query=text, limit=CANDIDATES, track_use=False))
    found = [
        OpenConflict(older=_side(dict(hit)), newer=None, differs_in=reason)
        for hit in recalled.results
        if hit.kind != "conversation" and (reason := rivalry(hit.content, text))
        if not restates(hit.content, text)
    ]
    return Detected(
        conflicts=found[:limit], truncated=len(found) > limit, degraded=recalled.degraded
    )


async def open_conflicts(keeper: Keeper, context: Context, id: UUID | None, limit: int) -> Detected:
    """Of one memory, or of the project and global. The latest first."""
    bind, now = Parameters(), keeper.clock()
    async with keeper.database.connection() as connection:
        selection = await Selection.of(connection, context, now, Filters(), with_global=True)
        ends = [("from_key", "to_key")]
        if id:
            row = (await records.find(connection, context, [id], "id"))[id]
            only = f"m.key = {bind(records.require_present(row, now, 'id')['key'], 'bigint')}"
            ends.append(("to_key", "from_key"))
        edges = " UNION ALL ".join(
            f"""SELECT id, reason, created_at, {far} AS far FROM edges
            WHERE {near} = m.key AND relation = 'contradicts' AND removed_at IS NULL"""
            for near, far in ends
        )
        links = await connection.fetch(
            f"""SELECT m.key, e.far, e.id, e.reason FROM memories m, LATERAL ({edges} OFFSET 0) e
            WHERE {only if id else "true"} AND {selection.condition(bind)} AND EXISTS (
                SELECT FROM {selection.lookup("e.far")} WHERE {selection.condition(bind)})
            ORDER BY m.key DESC, e.far DESC LIMIT {bind(limit + 1, "int")}""",
            *bind.values,
        )
        found = await connection.fetch(
            f"SELECT m.key, {judging.COLUMNS} FROM memories m WHERE key = ANY($1)",
            [key for link in links for key in link[:2]],
        )
    rows = {row["key"]: row for row in found}
    conflicts = [
        _conflict([rows[near], rows[far]], edge_id, reason)
        for near, far, edge_id, reason in links[:limit]
        if near in rows and far in rows
    ]
    return Detected(conflicts=conflicts, truncated=len(links) > limit)


async def settle(keeper: Keeper, context: Context, keep: UUID, retire: UUID) -> Settled:
    """The right to write is enough, as it is for a store with `supersedes`."""
    if keep == retire:
        raise InvalidArgument("retire: is the same memory as keep. Give two ids.")
    async with keeper.turn(context) as turn:
        connection, now = turn.change.connection, turn.change.now
        kept = (await records.find(connection, context, [keep], "keep"))[keep]
        retired = (await records.find(connection, context, [retire], "retire"))[retire]
        if retired["project"] != context.project:
            raise InvalidArgument(
                f"retire: memory {retire} is in project {retired['project']!r}. Pass that project."
            )
        if retired["superseded_by"] != keep:
            for field, row in (("keep", kept), ("retire", retired)):
                if not is_current(records.require_present(row, now, field), now):
                    raise Conflict(
                        f"{field}: memory {row['id']} is superseded or archived. "
                        "Bring it back with memory_restore."
                    )
            await supersede(turn, [(retired, kept)])
    return Settled(kept=keep, superseded=retire)


def _conflict(pair: list[Row], edge_id: UUID, reason: str | None) -> OpenConflict:
    older, newer = sorted(pair, key=age_order)
    return OpenConflict(
        older=_side(dict(older)),
        newer=_side(dict(newer)),
        differs_in=reason,
        doubt=judging.doubt(older, newer),
        edge_id=edge_id,
    )


def _side(memory: dict[str, Any]) -> Side:
    text = memory["content"]
    shown = text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]} …"
    return Side(id=memory["id"], content=shown, occurred_at=memory["occurred_at"])


async def edges_between(
    keeper: Keeper, context: Context, one: UUID, other: UUID, relation: str | None
) -> list[UUID]:
    """In either direction."""
    async with keeper.database.connection() as connection:
        keys = [
            (await records.find(connection, context, [id], field))[id]["key"]
            for id, field in ((one, "from_id"), (other, "to_id"))
        ]
        rows = await connection.fetch(
            """SELECT id FROM edges WHERE removed_at IS NULL AND coalesce($3, relation) = relation
                AND (from_key = $1 AND to_key = $2 OR from_key = $2 AND to_key = $1)""",
            *keys,
            relation,
        )
    return [row["id"] for row in rows]
