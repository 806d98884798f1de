"""Takes the mark off a memory that somebody has found to be still true."""

from memsys.memories import baselines
from memsys.storage.database import Row
from memsys.storage.journal import Change


async def clear(change: Change, row: Row) -> None:
    """The hashes last reported become its baseline. Its project must be locked.

    `row` still has the old `stale` and `commit`, so read the memory again for a reply.
    """
    if row["files"] or row["stale"]:
        await baselines.take(change, row["key"], afresh=True)
