"""Keeps repairs as memories, and finds them again by their error."""

from contextlib import suppress
from datetime import datetime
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
        """Proven ones first, and then the newest."""
        wanted = Listing(metadata={"error_signature": failure.signature}, limit=FIXES_WEIGHED)
        fixes = (await self._reader.page(context, wanted)).results
        proven = [fix for fix in fixes if fix.metadata.get("proven")]
        return proven or fixes

    async def _keep(self, context: Context, repair: Repair) -> None:
        content, noted = repair.describe(), repair.failed.detail
        wording = fingerprint(content).hex()
        if noted.get("fix_wording") == wording or (noted.get("fix_proven") and not repair.proof):
            return
        files = list(dict.fromkeys(f for step in repair.steps for f in step.files))[:MAX_FILES]
        metadata = {"error_signature": repair.failure.signature, "proven": bool(repair.proof)}
        if "fix_id" in noted:
            id = UUID(noted["fix_id"])
            if (await self._reader.get(context, id)).version != noted["fix_version"]:
                return  # someone else has changed it since
            edit = Edit(id=id, content=content, files=files, metadata=metadata)
            version = (await self._editor.edit(context, edit)).version
        else:
            memory = NewMemory(
                content=content,
                kind="learning",
                tags=[TAG],
                files=files,
                metadata=metadata | {"session": repair.failed.session_id},
                occurred_at=repair.events[-1].at,
                source="tool:Bash",
                origin="inferred",
                idempotency_key=f"fix:{repair.failed.id}",
            )
            stored = await self._storer.store(context, memory)
            # A duplicate is another failure's memory, and not this one's to correct.
            id, version = stored.id, int(stored.status == "created")
        await self._log.cite(id, [event.key for event in repair.events])
        await self._log.annotate(
            repair.failed,
            fix_id=str(id),
            fix_version=version,
            fix_wording=wording,
            fix_proven=bool(repair.proof),
        )
