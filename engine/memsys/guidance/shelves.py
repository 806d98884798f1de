"""Reads the newest memories of one sort, without a search and without the embedder."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from memsys.model.access import Context
from memsys.model.fields import strictness
from memsys.model.memory import Excerpt
from memsys.model.requests import Filters
from memsys.storage.columns import ATTRIBUTES
from memsys.storage.database import Connection, Parameters
from memsys.storage.selection import Selection

OPENING_CHARACTERS = 2000

# The partial indexes of the guidance migration serve only conditions that repeat their own.
IS_KNOWLEDGE = "m.kind NOT IN ('conversation', 'trajectory')"


def of_kind(kind: str) -> str:
    return f"{IS_KNOWLEDGE} AND m.kind = '{kind}'"


def tagged(tag: str) -> str:
    return f"m.tags @> '{{{tag}}}'"


@dataclass(frozen=True)
class Shelves:
    """The current memories that a caller may see. Conditions are SQL on `m`, never users' text."""

    connection: Connection
    selection: Selection

    @classmethod
    async def of(
        cls, connection: Connection, context: Context, now: datetime, with_global: bool = True
    ) -> Self:
        return cls(connection, await Selection.of(connection, context, now, Filters(), with_global))

    def injectable(self) -> Self:
        """Without restricted memories."""
        ceiling = min(self.selection.ceiling, "sensitive", key=strictness)
        return replace(self, selection=replace(self.selection, ceiling=ceiling))

    async def newest(
        self, condition: str, limit: int, bind: Parameters | None = None
    ) -> list[Excerpt]:
        """By when they were last said to be true. `bind` has the condition's values."""
        bind = bind or Parameters()
        most = bind(limit, "int")
        rows = await self.connection.fetch(
            f"""SELECT m.project_id, {ATTRIBUTES}, left(m.content, {OPENING_CHARACTERS}) AS content,
                substr(m.content, {OPENING_CHARACTERS + 1}, 1) <> '' AS truncated
            FROM {self._projects(bind)}, LATERAL (
                SELECT * FROM memories m WHERE m.project_id = p.id AND {condition}
                    AND {self.selection.condition(bind)}
                ORDER BY m.affirmed_at DESC LIMIT {most}) m
            ORDER BY m.affirmed_at DESC, m.key DESC LIMIT {most}""",
            *bind.values,
        )
        names = self.selection.project_names
        return [Excerpt(**dict(row), project=names[row["project_id"]]) for row in rows]

    async def count(self, condition: str) -> int:
        bind = Parameters()
        count: int = await self.connection.fetchval(
            f"""SELECT count(*) FROM memories m
            WHERE {condition} AND {self.selection.condition(bind)}""",
            *bind.values,
        )
        return count

    async def count_by_domain(self) -> dict[str | None, int]:
        """Largest first, without conversations and trajectories."""
        bind = Parameters()
        rows = await self.connection.fetch(
            f"""SELECT m.domain, count(*) FROM memories m
            WHERE {IS_KNOWLEDGE} AND {self.selection.condition(bind)}
            GROUP BY m.domain ORDER BY 2 DESC, 1""",
            *bind.values,
        )
        return {domain: count for domain, count in rows}

    def _projects(self, bind: Parameters) -> str:
        return f"unnest({bind(list(self.selection.project_names), 'int[]')}) p (id)"
