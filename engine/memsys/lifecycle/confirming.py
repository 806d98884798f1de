"""Resets decay. Only `verify` says that a memory is true, so only it makes one the newer rival."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import UUID

from memsys.errors import Conflict
from memsys.guidance.keeping import Keeper
from memsys.memories import records
from memsys.memories.reading import Reader
from memsys.model.access import Context
from memsys.model.memory import DEFAULT_HALF_LIFE_DAYS, Memory
from memsys.recall.usage import count_uses
from memsys.staleness import marks
from memsys.storage.database import Row
from memsys.storage.journal import Change, journalled

BOOST = 1.5
MAX_BOOSTED_HALF_LIFE_DAYS = 730.0


class Confirmer:
    def __init__(self, keeper: Keeper, reader: Reader) -> None:
        self._keeper = keeper
        self._reader = reader

    async def verify(self, context: Context, id: UUID) -> Memory:
        async with self._changing(context, id) as (change, row):
            await marks.clear(change, row)
            values: dict[str, Any] = {"affirmed_at": change.now, "refreshed_at": change.now}
            if row["lifecycle"] in ("new", "fading"):
                values["lifecycle"] = "active"
            await records.rewrite(change, row, "verify", values)
        return await self._reader.get(context, id, False)

    async def boost(self, context: Context, id: UUID) -> Memory:
        async with self._changing(context, id) as (change, row):
            values: dict[str, Any] = {"refreshed_at": change.now}
            days = row["half_life_days"] or DEFAULT_HALF_LIFE_DAYS
            if row["temporal_class"] == "decaying" and days < MAX_BOOSTED_HALF_LIFE_DAYS:
                values["half_life_days"] = min(days * BOOST, MAX_BOOSTED_HALF_LIFE_DAYS)
            await records.rewrite(change, row, "boost", values)
            await count_uses(change.connection, Counter([row["key"]]), change.now)
        return await self._reader.get(context, id, False)

    @asynccontextmanager
    async def _changing(self, context: Context, id: UUID) -> AsyncIterator[tuple[Change, Row]]:
        async with journalled(self._keeper.database, context, self._keeper.clock) as change:
            row = (await records.find_to_change(change, context, [id], "id"))[id]
            change.now = self._keeper.clock()
            records.require_present(row, change.now, "id")
            if row["valid_to"] or row["lifecycle"] == "archived":
                raise Conflict(
                    f"id: memory {id} was {'superseded' if row['valid_to'] else 'archived'}. "
                    "If it still holds, bring it back with memory_restore."
                )
            yield change, row
