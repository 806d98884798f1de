"""Keeps the memories of a folder in step with the pages that are sent."""

import asyncio
from pathlib import PurePosixPath
from typing import Any
from uuid import UUID, uuid4

from memsys.errors import Forbidden, InvalidArgument
from memsys.guidance.keeping import Keeper, Turn
from memsys.knowledge.matching import Kept, Wanted, plan, wanted_of
from memsys.memories import records
from memsys.memories.drafts import prepare
from memsys.model.access import Context
from memsys.model.documents import IS_DOCUMENT, TAG, Ingested, Page, Synced, page_digest
from memsys.model.requests import Edit, NewMemory
from memsys.storage.database import Row
from memsys.storage.outbox import NEW_TEXT, Outbox

CHANGES_PER_TURN = 100
"""Bounds how long a large file holds up the project's other writers."""
MAX_SOURCE_CHARACTERS = 2000

_MARKS = ("file", "digest", "text_digest", "trail_digest")
_IS_SECTION = " AND ".join([IS_DOCUMENT, *(f"m.metadata ->> '{n}' IS NOT NULL" for n in _MARKS)])
_IS_HIDDEN = "(m.forgotten_at IS NOT NULL OR coalesce(m.expires_at <= $3, false))"
_IS_REMOVED = "(m.forgotten_at IS NOT NULL AND m.metadata ? 'removed')"


async def ingested(keeper: Keeper, context: Context, folder: str) -> Ingested:
    rows = await keeper.database.fetch(
        f"""SELECT m.metadata ->> 'file' AS file, array_agg(m.metadata ->> 'digest') AS digests,
            max(m.sensitivity)::text AS sensitivity
        FROM (SELECT * FROM memories WHERE metadata @> $2 OFFSET 0) m
        WHERE m.project_id = (SELECT id FROM projects WHERE name = $1)
            AND {_IS_SECTION} AND NOT {_IS_REMOVED} GROUP BY 1""",
        context.project_to_write(),
        {"folder": folder},
    )
    _require_clearance(context, rows)
    return Ingested(files={row["file"]: page_digest(row["digests"]) for row in rows})


async def sync(keeper: Keeper, context: Context, folder: str, pages: list[Page]) -> Synced:
    """Plans under the project's lock, so it is safe to repeat and to run twice at once."""
    if len({page.file for page in pages}) < len(pages):
        raise InvalidArgument("pages: name one file twice. Send each once.")
    refused = {}
    for page in pages:
        try:
            context.caller.require_clearance(page.sensitivity)
        except Forbidden as error:
            refused[page.file] = str(error)
    pages = [page for page in pages if page.file not in refused]
    wanted = await asyncio.to_thread(wanted_of, pages)
    async with keeper.turn(context) as turn:
        changed, added, removed = plan(wanted, await _kept(turn, folder, pages, wanted))
        remaining = max(len(changed) + len(added) + len(removed) - CHANGES_PER_TURN, 0)
        for new, old in changed[:CHANGES_PER_TURN]:
            await _change(turn, folder, new, old)
        room = max(CHANGES_PER_TURN - len(changed), 0)
        await _add(turn, folder, added[:room])
        for old in removed[: max(room - len(added), 0)]:
            await _remove(turn, old)
    return Synced(remaining=remaining, refused=refused)


def _require_clearance(context: Context, rows: list[Row]) -> None:
    """Or a token that cannot see a section would store it again, with less protection."""
    if not all(context.caller.is_cleared_for(row["sensitivity"]) for row in rows):
        raise Forbidden(
            f"folder: has sections above the ceiling of token {context.caller.name}. "
            "Use a token with a higher ceiling."
        )


async def _kept(turn: Turn, folder: str, pages: list[Page], wanted: list[Wanted]) -> list[Kept]:
    """The sections that these files have now, and removed ones with a text that they want."""
    rows = await turn.change.connection.fetch(
        f"""SELECT m.id, {", ".join(f"m.metadata ->> '{name}'" for name in _MARKS)},
            {_IS_REMOVED},
            CASE WHEN {_IS_REMOVED} THEN m.metadata ? 'withheld' OR m.expires_at IS NOT NULL
                ELSE {_IS_HIDDEN} END,
            m.sensitivity::text
        FROM (SELECT * FROM memories WHERE metadata @> ANY($2::jsonb[]) OFFSET 0) m
        WHERE m.project_id = $1 AND {_IS_SECTION} AND CASE WHEN {_IS_REMOVED}
            THEN m.metadata ->> 'text_digest' = ANY($4) ELSE m.metadata ->> 'file' = ANY($5) END
        ORDER BY m.key""",
        turn.project_id,
        [{"folder": folder, "removed": True}, *({"folder": folder, "file": p.file} for p in pages)],
        turn.change.now,
        [each.text_digest for each in wanted],
        [page.file for page in pages],
    )
    _require_clearance(turn.context, rows)
    return [Kept(*tuple(row)[:-1]) for row in rows]


def _fields(folder: str, new: Wanted) -> dict[str, Any]:
    page, headings = new.page, new.section.headings
    heading = headings[-1] if headings else None
    title = page.title or PurePosixPath(page.file).stem
    # A section often does not repeat its subject, so its place is searched with it.
    is_titled = headings and headings[0].casefold() == title.casefold()
    place = " > ".join(headings if is_titled else [title, *headings])
    marks = {name: getattr(new, name) for name in _MARKS}
    return {
        "content": place if new.section.text == heading else f"{place}\n\n{new.section.text}",
        # With its #, a note's tag cannot be one that means something to memsys.
        "tags": [TAG, *(f"#{tag}"[:256] for tag in page.tags)],
        "metadata": marks | {"folder": folder, "heading": heading},
        "source": "#".join([page.file, *headings[-1:]])[:MAX_SOURCE_CHARACTERS],
        "sensitivity": page.sensitivity,
        "origin": "imported",
    }


async def _add(turn: Turn, folder: str, added: list[Wanted]) -> None:
    fixed = {"kind": "reference", "temporal_class": "permanent"}
    memories = [NewMemory.parse(_fields(folder, new) | fixed) for new in added]
    if drafts := await prepare(memories, is_batch=True):
        for draft in drafts:
            draft.given["fingerprint"] = _unique_fingerprint()
        await turn.store_drafts(drafts)


async def _change(turn: Turn, folder: str, new: Wanted, old: Kept) -> None:
    fields, row = _fields(folder, new), await _row(turn, old.id)
    metadata = {k: v for k, v in row["metadata"].items() if k not in ("removed", "withheld")}
    if old.is_withheld:
        await records.rewrite(turn.change, row, "edit", {"metadata": metadata | fields["metadata"]})
        return
    connection = turn.change.connection
    if old.is_removed:
        await records.rewrite(turn.change, row, "restore", {"forgotten_at": None})
        outbox = Outbox(NEW_TEXT)  # a model that came meanwhile has passed it over
        await outbox.release(connection, await outbox.add(connection, [row["key"]]))
    fields["metadata"] |= {"removed": None, "withheld": None}
    await turn.edit(Edit.parse(fields | {"id": old.id}))
    await connection.execute(
        "UPDATE memories SET fingerprint = $2 WHERE key = $1", row["key"], row["fingerprint"]
    )


async def _remove(turn: Turn, old: Kept) -> None:
    row = await _row(turn, old.id)
    marks = {"removed": True} | ({"withheld": True} if old.is_withheld else {})
    forgotten_at = row["forgotten_at"] or turn.change.now
    values = {"metadata": row["metadata"] | marks, "forgotten_at": forgotten_at}
    await records.rewrite(turn.change, row, "forget", values)


async def _row(turn: Turn, id: UUID) -> Row:
    return (await records.find(turn.change.connection, turn.context, [id], "pages"))[id]


def _unique_fingerprint() -> bytes:
    """Equal words in two files, or in a file and a fact, are not duplicates."""
    return uuid4().bytes
