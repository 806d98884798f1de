"""Finds, in the user's own words, what should outlast a session, and proposes it."""

import asyncio
import re
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memsys.guidance.inbox import Proposal
from memsys.guidance.keeping import Keeper, Turn
from memsys.guidance.proposals import propose_memory
from memsys.model.access import Context
from memsys.model.fields import Kind, Sensitivity
from memsys.model.requests import NewMemory
from memsys.observer import markers
from memsys.observer.extraction import LONGEST_SENTENCE, extract, is_asserted, plain
from memsys.observer.layout import sentences
from memsys.observer.turns import LONGEST_TURN, parse
from memsys.runs.pages import IS_CURRENT
from memsys.text.secrets import redact
from memsys.text.wording import fingerprint

MOST_READ = 200
MOST_PROPOSED = 10

_KINDS: dict[str, Kind] = {
    "preference": "preference",
    "correction": "feedback",
    "decision": "decision",
}
_VALUE = re.compile(
    r"\b(?:i|we) (?:\w+ly |do )?(?:value|believe in|care (?:\w+ )?about|stand for) "
    r"(?!(?:it|this|that)\b)\w"
    r"|\b(?:matters?|important) (?:more |most |a lot )?to (?:me|us)\b"
    r"|\b(?:my|our) (?:core |guiding )?(?:values?|principles?|philosophy) (?:is|are)\b",
    re.IGNORECASE,
)


class _Said(NamedTuple):
    text: str
    sensitivity: Sensitivity | None = None
    memory_id: UUID | None = None
    event_keys: tuple[int, ...] = ()


async def propose_insights(
    keeper: Keeper, context: Context, session_id: str | None, since: datetime, text: str | None
) -> list[Proposal]:
    """From `text`, and from the user's turns: the session's, or without one those `since`."""
    said = ([_Said(text)] if text else []) + await _turns(keeper, context, session_id, since)
    found = await asyncio.to_thread(lambda: [(s, m) for s in said for m in _lasting(s)])
    proposals: list[Proposal] = []
    async with keeper.turn(context) as turn:
        for source, memory in found:
            if len(proposals) < MOST_PROPOSED and not await _was_given_up(turn, memory):
                reason = "You said this, and it may matter beyond the session."
                keys, id = source.event_keys, source.memory_id
                proposals += filter(None, [await propose_memory(turn, memory, reason, keys, id)])
    return proposals


async def _turns(
    keeper: Keeper, context: Context, session_id: str | None, since: datetime
) -> list[_Said]:
    """From memories, not from the log, so that what was forgotten or never captured stays out."""
    rows = await keeper.database.fetch(
        f"""SELECT left(m.content, {LONGEST_TURN}), m.sensitivity, m.id,
            ARRAY(SELECT event_key FROM memory_sources WHERE memory_key = m.key)
        FROM memories m WHERE m.project_id = (SELECT id FROM projects WHERE name = $2)
            AND {"m.session_id = $3" if session_id else "m.occurred_at >= $3"}
            AND {IS_CURRENT} AND m.kind = 'conversation' AND m.origin <> 'inferred'
            AND coalesce(m.source, 'conversation:user') = 'conversation:user'
            AND NOT m.tags @> '{{session-summary}}'
            AND m.sensitivity <= $4::text::sensitivity AND m.sensitivity <> 'restricted'
        ORDER BY m.occurred_at DESC LIMIT {MOST_READ}""",
        keeper.clock(),
        context.project,
        session_id or since,
        context.caller.ceiling,
    )
    return [_Said(text, sensitivity, id, tuple(keys)) for text, sensitivity, id, keys in rows]


def _lasting(said: _Said) -> list[NewMemory]:
    blocks = parse(redact(said.text), "user", lambda sentence: False)
    findings = [each for each in extract(blocks, "user") if each.category in _KINDS]
    kinds = {finding.statement: _KINDS[finding.category] for finding in findings}
    for sentence in (s for block in blocks if block.form == "prose" for s in sentences(block.text)):
        text = plain(sentence.text)
        is_new = len(text) <= LONGEST_SENTENCE and not any(text in f.quote for f in findings)
        is_value = _VALUE.search(sentence.masked) and not markers.PASSING.search(sentence.masked)
        if is_new and is_value and is_asserted(sentence):
            kinds.setdefault(text, "preference")
    return [
        NewMemory(content=content, kind=kind, sensitivity=said.sensitivity)
        for content, kind in kinds.items()
    ]


async def _was_given_up(turn: Turn, memory: NewMemory) -> bool:
    """A memory with these words was forgotten, superseded or archived."""
    return bool(
        await turn.change.connection.fetchval(
            f"""SELECT bool_and(NOT ({IS_CURRENT}))
            FROM (SELECT * FROM memories WHERE fingerprint = $2 OFFSET 0) m
            WHERE m.project_id = $3 AND m.kind <> 'conversation'""",
            turn.change.now,
            fingerprint(memory.content),
            turn.project_id,
        )
    )
