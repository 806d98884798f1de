"""Turns the winners into the reply, within the caller's budget."""

from memsys.model.memory import Hit
from memsys.recall.ranking import Scored
from memsys.storage.columns import ATTRIBUTES, excerpt
from memsys.storage.database import Connection, Parameters
from memsys.storage.selection import Selection
from memsys.text.chunks import cut, estimate_tokens

SCORE_DIGITS = 4
MIN_CUT_TOKENS = 20


async def read_hits(
    connection: Connection,
    selection: Selection,
    winners: list[Scored],
    max_bytes: int,
    max_tokens: int | None = None,
    explain: bool = False,
) -> dict[int, Hit]:
    """By memory key, best first. Content above `max_bytes` gives way to the matching passage."""
    bind = Parameters()
    rows = await connection.fetch(
        f"""SELECT m.key, m.project_id, {ATTRIBUTES},
            {excerpt(bind(max_bytes, "int"), "id = w.chunk")}
        FROM unnest({bind([each.row["key"] for each in winners], "bigint[]")},
            {bind([each.row["chunk_id"] for each in winners], "bigint[]")}) w (key, chunk),
            {selection.lookup("w.key")}
        WHERE {selection.condition(bind)}""",
        *bind.values,
    )
    by_key, names = {row["key"]: row for row in rows}, selection.project_names
    hits: dict[int, Hit] = {}
    budget = max_tokens
    for winner in winners:
        if (row := by_key.get(winner.row["key"])) is None:
            continue  # forgotten a moment ago
        hit = Hit(
            **dict(row),
            project=names[row["project_id"]],
            score=round(winner.score, SCORE_DIGITS),
            outdated_by=winner.outdated_by,
            explain=winner.signals if explain else None,
        )
        if selection.filters.is_of_the_past:
            hit.stale = None  # the mark is about today's files
        if budget is not None:
            if estimate_tokens(hit.content) > budget:
                if hits and budget < MIN_CUT_TOKENS:
                    break
                passage = await connection.fetchval(
                    "SELECT text FROM chunks WHERE id = $1", winner.row["chunk_id"]
                )
                hit.content, hit.truncated = cut(passage or hit.content, budget), True
            budget -= estimate_tokens(hit.content)
        hits[row["key"]] = hit
    return hits
