from uuid import UUID

from memsys.model.access import Context
from memsys.recall.usage import UsageLog
from memsys.storage.database import Database


async def note_use(database: Database, usage: UsageLog, context: Context, ids: list[UUID]) -> None:
    """Applying a memory counts as recalling it does."""
    if ids and context.caller.has("write"):
        rows = await database.fetch("SELECT key FROM memories WHERE id = ANY($1)", ids)
        usage.note([row["key"] for row in rows])
