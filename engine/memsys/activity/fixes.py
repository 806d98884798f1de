"""Keeps repairs as memories, and finds them again by their error."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from memsys.activity.failures import Failure
from memsys.activity.log import ActivityLog
from memsys.activity.repairs import Repair, find_repairs
from memsys.errors import Conflict, NotFound
from memsys.memories.editing import Editor
from memsys.memories.reading import Reader
from memsys.memories.storing import Storer
from memsys.model.access import Context
from memsys.model.fields import MAX_FILES
from memsys.model.memory import Excerpt
from memsys.model.requests import Edit, Listing, NewMemory
from memsys.text.wording import fingerprint

TAG = "error-fix"
CALLS_SEARCHED = 200
FIXES_WEIGHED = 20


class Fixes:
    def __init__(self, log: ActivityLog, storer: Storer, editor: Editor, reader: Reader) -> None:
        self._log = log
        self._storer = storer
        self._editor = editor
        self._reader = reader

    async def learn(
        self, context: Context, session_id: str, until: datetime, is_turn_over: bool
    ) -> None:
        """Safe to repeat. A fix is corrected when an event of it arrives late."""
        calls = await self._log.read(
            context, session_id, ["tool_call"], until=until, limit=CALLS_SEARCHED
        )
        for repair in find_repairs(calls, with_unproven=is_turn_over):
            with suppress(Conflict, NotFound):  # the user forgot it, or a twin is at work
                await self._keep(context, repair)

    async def known(self, context: Context, failure: Failure) -> list[Excerpt]:
        """What people linked to its failure, and the proven fixes. With neither, the unproven."""
        wanted = Listing(metadata={"error_signature": failure.signature}, limit=FIXES_WEIGHED)
        fixes = (await self._reader.page(context, wanted)).results
        proven = [fix for fix in fixes if fix.metadata.get("proven")]
        linked = await self._log.resolutions(context, failure.signature, FIXES_WEIGHED)
        return list({fix.id: fix for fix in linked + proven}.values()) or fixes

    async def _keep(self, context: Context, repair: Repair) -> None:
        memory, noted = fix_memory(repair), repair.failed.detail
        is_known = noted.get("fix_wording") == fingerprint(memory.content).hex()
        if is_known or (noted.get("fix_proven") and not repair.proof):
            return
        if "fix_id" in noted:
            id = UUID(noted["fix_id"])
            if (await self._reader.get(context, id)).version != noted["fix_version"]:
                return  # someone else has changed it since
            edit = Edit(id=id, content=memory.content, files=memory.files, metadata=memory.metadata)
            version = (await self._editor.edit(context, edit)).version
        else:
            memory.idempotency_key = f"fix:{repair.failed.id}"
            stored = await self._storer.store(context, memory)
            # A duplicate is another failure's memory, and not this one's to correct.
            id, version = stored.id, int(stored.status == "created")
        await self._log.cite(id, [event.key for event in repair.events])
        await self._log.annotate(repair.failed, **fix_note(repair, id, version))


def fix_memory(repair: Repair) -> NewMemory:
    return NewMemory(
        content=repair.describe(),
        kind="learning",
        tags=[TAG],
        files=list(dict.fromkeys(f for step in repair.steps for f in step.files))[:MAX_FILES],
        metadata={
            "error_signature": repair.failure.signature,
            "proven": bool(repair.proof),
            "session": repair.failed.session_id,
        },
        occurred_at=repair.events[-1].at,
        source="tool:Bash",
        origin="inferred",
    )


def fix_note(repair: Repair, id: UUID, version: int) -> dict[str, Any]:
    """Goes on the failed call, so that its fix is made once."""
    return {
        "fix_id": str(id),
        "fix_version": version,
        "fix_wording": fingerprint(repair.describe()).hex(),
        "fix_proven": bool(repair.proof),
    }
