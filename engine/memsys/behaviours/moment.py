"""One reported event, with all that a behaviour needs to act on it."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import NAMESPACE_URL, UUID, uuid4, uuid5

from memsys.activity.events import Event, EventKind, Session
from memsys.activity.injections import Window
from memsys.activity.turns import Turn, last_turn
from memsys.behaviours.parts import Parts
from memsys.behaviours.wire import Hook, Report, Result
from memsys.guidance.quoting import fence, quote
from memsys.model.access import Context
from memsys.model.memory import Memory
from memsys.text.chunks import estimate_tokens

CONTEXT_CHARACTERS = 9900
"""Claude Code puts a longer context in a file, and shows only its start."""
TOKENS_A_MEMORY = 150
PATH_CHARACTERS = 1024


@dataclass
class Moment:
    parts: Parts
    context: Context
    report: Report
    session: Session
    switched_on: set[str]
    now: datetime
    result: Result
    skew: timedelta
    """How far the sender's clock is behind."""
    summary: str | None = None
    """Of the session, in one line."""
    _turn: Turn | None = None

    @property
    def hook(self) -> Hook:
        return self.report.hook

    @property
    def window(self) -> Window:
        return Window(self.session.id, self.context.caller.name, self.hook.agent_id)

    @property
    def room(self) -> int:
        return CONTEXT_CHARACTERS - len(self.result.context or "")

    def is_on(self, switch: str) -> bool:
        return switch in self.switched_on

    def event(self, kind: EventKind, **values: Any) -> Event:
        own: dict[str, Any] = {"id": self.report.id, "at": self.report.at}
        agent_id = self.hook.agent_id or None
        return Event(kind=kind, session_id=self.session.id, agent_id=agent_id, **own | values)

    async def log(self, event: Event) -> None:
        if not await self.parts.log.append(self.context, event):
            self.result.status = "repeat"

    async def turn(self) -> Turn:
        self._turn = self._turn or await last_turn(
            self.parts.log, self.context, self.session.id, self.report.at
        )
        return self._turn

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.hook.cwd, path[:PATH_CHARACTERS]))

    def relative(self, path: str) -> str:
        """From the top of the repository, so that clones and worktrees agree."""
        top = (self.report.root or self.hook.cwd).rstrip("/")
        return self.absolute(path).removeprefix(f"{top}/") if top else self.absolute(path)

    def say(self, block: str | None) -> None:
        if block:
            self.result.context = "\n".join(filter(None, [self.result.context, block]))

    async def is_first(self, notice: str) -> bool:
        """True once for each notice, until a compaction."""
        return bool(await self.claim([uuid5(NAMESPACE_URL, notice)]))

    async def claim(self, subjects: list[UUID], counts_as_use: bool = False) -> set[UUID]:
        if not subjects:
            return set()
        claim = self.parts.injections.claim
        return await claim(self.window, subjects, self.report.at, counts_as_use)

    def trace(self, by: str, ids: list[UUID], query: str = "") -> None:
        event = self.event("recall", id=str(uuid4()), name=by, text=query, memory_ids=ids)
        self.parts.traces.add(self.context, event)

    async def present(
        self,
        by: str,
        heading: str,
        memories: Sequence[Memory],
        max_tokens: int,
        query: str = "",
        in_this_window: bool = True,
    ) -> str | None:
        """A block of those that fit the budget and that the window lacks, if any."""
        lines: dict[UUID, str] = {}
        for memory in memories:
            line = quote(memory, self.now, TOKENS_A_MEMORY)
            block = fence(heading, [*lines.values(), line])
            fits = estimate_tokens(block) <= max_tokens and len(block) < self.room
            if fits and memory.sensitivity != "restricted":
                lines[memory.id] = line
        fresh = await self.claim(list(lines), counts_as_use=True) if in_this_window else lines
        if not (ids := [id for id in lines if id in fresh]):
            return None
        self.trace(by, ids, query)
        return fence(heading, [lines[id] for id in ids])
