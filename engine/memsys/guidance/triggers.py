"""Triggers: memories that are shown when a phrase is said or a hook event comes."""

from contextlib import suppress
from functools import lru_cache
from typing import Any
from uuid import UUID

from pydantic import BaseModel, ValidationError

from memsys.errors import InvalidArgument
from memsys.guidance.bindings import PROMPT_EVENT, Action, Binding, folded
from memsys.guidance.keeping import Keeper
from memsys.guidance.quoting import quote
from memsys.guidance.shelves import Shelves, of_kind
from memsys.memories import records
from memsys.model.access import Context
from memsys.model.fields import Origin
from memsys.model.memory import Memory
from memsys.model.requests import NewMemory
from memsys.storage.database import Parameters
from memsys.text.secrets import Redactor

MAX_FIRED = 20
TRIGGER_TOKENS = 120
LOADED_TOKENS = 300

_WAITING = f"""SELECT m.id, (m.metadata -> 'trigger')::text FROM memories m
    WHERE {of_kind("trigger")} AND m.forgotten_at IS NULL AND m.valid_to IS NULL
        AND m.lifecycle <> 'archived' AND m.metadata ? 'trigger'
        AND coalesce(m.metadata -> 'trigger' ->> 'event', '{PROMPT_EVENT}') = $1"""
_IN_PROJECTS = " AND m.project_id = ANY(ARRAY(SELECT id FROM projects WHERE name = ANY($2)))"


class Trigger(BaseModel):
    id: UUID
    project: str
    phrases: list[str] = []
    event: str | None = None
    tool: str | None = None
    action: Action | None = None
    """Null for a memory of kind trigger that has no binding, and so never fires."""
    text: str | None = None
    memory_id: UUID | None = None
    origin: Origin = "observed"
    lines: list[str] = []
    """Of one that fired: it and the memory that it loads, quoted for a model."""

    @property
    def memory_ids(self) -> list[UUID]:
        """Those in `lines`."""
        return [self.id, self.memory_id] if self.action == "load" and self.memory_id else [self.id]


class Triggers:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    async def add(self, context: Context, binding: Binding, origin: Origin = "observed") -> Trigger:
        """Adding the same again gives the same trigger."""
        stored = Redactor().json(binding.model_dump(mode="json", exclude_defaults=True))
        binding = Binding.parse(stored)
        memory = NewMemory(
            content=binding.sentence(), kind="trigger", metadata={"trigger": stored}, origin=origin
        )
        async with self._keeper.turn(context) as turn:
            if binding.memory_id:
                named = await turn.read(binding.memory_id, "memory_id")
                if binding.action == "load" and named.sensitivity == "restricted":
                    raise InvalidArgument(
                        "memory_id: is restricted, so it is never injected. Name another memory."
                    )
            # By wording, "run the tests" would be a duplicate of "run tests".
            id, _ = await turn.store(memory, identity=binding.model_dump_json())
            if (kept := await turn.read(id)).metadata.get("trigger") != stored:  # edited since
                id, _ = await turn.store(memory, identity=str(turn.change.run_id))
                kept = await turn.read(id)
            return _trigger(kept)

    async def remove(self, context: Context, id: UUID) -> Trigger:
        """Forgets it, so memory_restore brings it back."""
        async with self._keeper.turn(context) as turn:
            row = (await records.find_to_change(turn.change, context, [id], "id"))[id]
            if row["kind"] != "trigger":
                raise InvalidArgument(f"id: memory {id} is no trigger. Use memory_forget for it.")
            forgotten_at = row["forgotten_at"] or turn.change.now
            await records.rewrite(turn.change, row, "forget", {"forgotten_at": forgotten_at})
            return _trigger(Memory(**dict(row)))

    async def latest(self, context: Context, limit: int) -> list[Trigger]:
        async with self._keeper.database.connection() as connection:
            shelves = await Shelves.of(connection, context, self._keeper.clock())
            return [*map(_trigger, await shelves.newest(of_kind("trigger"), limit))]

    async def match(
        self,
        context: Context,
        text: str | None = None,
        event: str | None = None,
        tool: str | None = None,
    ) -> list[Trigger]:
        """Those that fire, newest first. With no event, `text` is a prompt.

        It takes one query unless one fires.
        """
        event, projects = event or PROMPT_EVENT, context.projects(with_global=True)
        async with self._keeper.database.connection() as connection:
            if projects is None:
                rows = await connection.fetch(_WAITING, event)
            else:
                rows = await connection.fetch(_WAITING + _IN_PROJECTS, event, projects)
            said = folded(text or "") if rows else ""
            ids = [id for id, raw in rows if (b := _parsed(raw)) and b.fires(said, event, tool)]
            if not ids:
                return []
            shelves = (await Shelves.of(connection, context, self._keeper.clock())).injectable()
            bind = Parameters()
            fired = await shelves.newest(_has_id(bind(ids, "uuid[]")), MAX_FIRED, bind)
            return [shown for memory in fired if (shown := await _shown(shelves, memory))]


async def _shown(shelves: Shelves, memory: Memory) -> Trigger | None:
    """None if there is nothing left to load."""
    trigger, now = _trigger(memory), shelves.selection.now
    trigger.lines = [quote(memory, now, TRIGGER_TOKENS)]
    if trigger.action == "load":
        bind = Parameters()
        with_successors = f"""ARRAY(
            WITH RECURSIVE chain (id) AS (
                SELECT {bind(trigger.memory_id, "uuid")}
                UNION SELECT (SELECT superseded_by FROM memories WHERE id = chain.id) FROM chain)
            SELECT id FROM chain)"""
        if not (loaded := await shelves.newest(_has_id(with_successors), 1, bind)):
            return None
        trigger.memory_id = loaded[0].id
        trigger.lines.append(quote(loaded[0], now, LOADED_TOKENS))
    return trigger


def _has_id(ids: str) -> str:
    return f"m.id = ANY({ids})"


def _trigger(memory: Memory) -> Trigger:
    fields: dict[str, Any] = {"text": memory.content}
    with suppress(ValidationError):
        fields = dict(Binding.model_validate(memory.metadata.get("trigger")))
    return Trigger(id=memory.id, project=memory.project, origin=memory.origin, **fields)


@lru_cache(maxsize=4096)
def _parsed(raw: str) -> Binding | None:
    try:
        return Binding.model_validate_json(raw)
    except ValidationError:
        return None
