"""A conversation, logged and passed to the observer as the hooks do it."""

from datetime import UTC, datetime
from uuid import uuid4

from memsys.activity.events import Event
from memsys.model.requests import Listing

EVERYTHING = {"conversation", "observer", "user-model"}


class Talk:
    def __init__(self, engine, context, clock=lambda: datetime.now(UTC)):
        self.engine, self.context, self.clock = engine, context, clock
        self.id = uuid4().hex
        self.switches = {}

    def next(self):
        return Talk(self.engine, self.context, self.clock)

    async def log(self, kind, text="", at=None, **fields):
        at = at or self.clock()
        await self.engine.sessions.touch(self.context, self.id, at, "settings", self.switches)
        event = Event(id=uuid4().hex, kind=kind, at=at, session_id=self.id, text=text, **fields)
        return await self.engine.activity.append(self.context, event)

    async def exchange(self, prompt, reply="Done.", wanted=EVERYTHING, **call):
        await self.log("prompt", prompt)
        if call:
            await self.log("tool_call", **{"ok": True} | call)
        await self.log("reply", reply)
        await self.stop(wanted)

    async def stop(self, wanted=EVERYTHING):
        await self.engine.observer.read(self.context, self.id, wanted)

    async def end(self):
        await self.engine.sessions.mark(self.context, self.id, "ended_at", self.clock())
        return await self.engine.observer.summarise(self.context, self.id)

    async def memories(self, **filters):
        page = await self.engine.reader.page(self.context, Listing(limit=200, **filters))
        return page.results[::-1]

    async def contents(self, **filters):
        return [memory.content for memory in await self.memories(**filters)]

    async def inferred(self):
        return [m for m in await self.memories() if m.kind != "conversation" and m.metadata]

    async def forget(self, memories, purge=False):
        forgetter = self.engine.forgetter
        preview = await forgetter.preview_ids(self.context, [memory.id for memory in memories])
        await forgetter.confirm(self.context, preview.confirm_token, purge)

    async def cited(self, memory):
        rows = await self.engine.database.fetch(
            """SELECT e.text FROM memory_sources s JOIN events e ON e.key = s.event_key
            JOIN memories m ON m.key = s.memory_key WHERE m.id = $1 ORDER BY e.key""",
            memory.id,
        )
        return [text for (text,) in rows]
