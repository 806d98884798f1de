"""Finds current memories by exact marks: a file that they are about, or their words."""

from pathlib import PurePosixPath
from uuid import UUID

from memsys.clock import Clock
from memsys.model.access import Context
from memsys.model.memory import Excerpt
from memsys.model.requests import Filters
from memsys.storage.columns import ATTRIBUTES, excerpt
from memsys.storage.database import Database, Parameters
from memsys.storage.selection import Selection
from memsys.text.wording import fingerprint

MAX_FOUND = 20
EXCERPT_BYTES = 2000


class Lookups:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    async def about_file(self, context: Context, relative: str, absolute: str) -> list[Excerpt]:
        """Those that name it or a folder above it, the most important first. No records of work."""
        folders = [str(folder) for folder in PurePosixPath(relative).parents[:-1]]
        names = [relative, f"./{relative}", absolute, *folders, *(f"{f}/" for f in folders)]
        bind = Parameters()
        return await self._find(
            context,
            bind,
            f"files && {bind(names, 'text[]')}",
            """m.kind NOT IN ('conversation', 'trajectory', 'episode')
            AND NOT starts_with(coalesce(m.source, ''), 'tool:')""",
            with_global=True,
        )

    async def twin(self, context: Context, content: str) -> UUID | None:
        """The memory that a store of `content` would be a duplicate of."""
        bind = Parameters()
        same = f"fingerprint = {bind(fingerprint(content), 'bytea')}"
        found = await self._find(context, bind, same, "m.kind <> 'conversation'", with_global=False)
        return found[0].id if found else None

    async def _find(
        self, context: Context, bind: Parameters, indexed: str, also: str, with_global: bool
    ) -> list[Excerpt]:
        async with self._database.connection() as connection:
            selection = await Selection.of(
                connection, context, self._clock(), Filters(), with_global
            )
            rows = await connection.fetch(
                f"""SELECT m.project_id, {ATTRIBUTES}, {excerpt(bind(EXCERPT_BYTES, "int"))}
                FROM (SELECT * FROM memories WHERE {indexed} OFFSET 0) m
                WHERE {also} AND {selection.condition(bind)}
                ORDER BY m.importance DESC, m.key DESC LIMIT {MAX_FOUND}""",
                *bind.values,
            )
        names = selection.project_names
        return [Excerpt(**dict(row), project=names[row["project_id"]]) for row in rows]
