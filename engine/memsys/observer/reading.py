"""Reads a session's messages against what the session was shown, read, stored and forgot."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from memsys.activity.events import MESSAGES, Event, EventKind
from memsys.activity.log import ActivityLog
from memsys.activity.turns import is_private
from memsys.model.access import Context
from memsys.model.memory import Memory
from memsys.observer.echoes import Known
from memsys.observer.extraction import Finding, extract
from memsys.observer.layout import Block, Speaker
from memsys.observer.relays import Sources
from memsys.observer.turns import parse
from memsys.storage.database import Database

MOST_COMPARED = 200
CALLS_COMPARED = 60
LOOKS_BACK = timedelta(days=1)

# "Forget the old plan, we use Kafka" goes on to say something.
_ASKS_TO_FORGET = re.compile(
    r"\W*(?:please |can you )?forget (?:that|what|every|(?:about|the)(?!.*[,;—] ?\S+ \S))", re.I
)
_OF_PROJECT = """project_id = (SELECT id FROM projects WHERE name = $1)
    AND sensitivity <= $2::text::sensitivity"""


@dataclass(frozen=True)
class Message:
    event: Event
    speaker: Speaker
    blocks: list[Block]
    sources: Sources | None
    """None for the user."""
    is_interim: bool = False
    """A reply after which the assistant went on working."""

    def stands_by(self, finding: Finding) -> bool:
        if self.is_interim and finding.category == "issue":
            return False
        return not (self.sources and self.sources.explain(finding))

    def findings(self) -> list[Finding]:
        return [each for each in extract(self.blocks, self.speaker) if self.stands_by(each)]


@dataclass(frozen=True)
class Background:
    shown: list[str]
    forgotten: list[tuple[datetime, str]]
    stored: list[tuple[datetime, str]]
    """Since the session began, by anyone."""
    events: list[Event]
    """The prompts and tool calls around the messages."""

    def read(self, events: list[Event]) -> list[Message]:
        """Takes a while for long text, so call it in a thread."""
        # The assistant may repeat what the user has just had it forget.
        echoes = Known([*self.shown, *(text for _, text in self.forgotten)])
        forgotten = [(at, Known([text])) for at, text in self.forgotten]
        return [
            self._read(event, echoes, [known for at, known in forgotten if at >= event.at])
            for event in events
            if event.kind in MESSAGES and not event.agent_id
        ]

    def _read(self, event: Event, echoes: Known, forgotten_since: list[Known]) -> Message:
        prompts = [each for each in self.events if each.kind == "prompt"]
        prompt = next((each for each in reversed(prompts) if each.at <= event.at), None)
        end = next((each.at for each in prompts if each.at > event.at), None)
        calls = [c for c in self.events if c.kind == "tool_call" and not (end and c.at >= end)]
        is_withheld = any(is_private(c) and (not prompt or c.at >= prompt.at) for c in calls)
        text = "" if is_withheld else event.text
        if event.kind == "reply":
            sources = Sources(prompt, calls[-CALLS_COMPARED:])
            is_interim = any(call.at > event.at and not call.agent_id for call in calls)
            said = parse(text, "assistant", echoes.has)
            return Message(event, "assistant", said, sources, is_interim)

        def is_stale(sentence: str) -> bool:
            is_forgotten = any(known.has(sentence) for known in forgotten_since)
            return is_forgotten or bool(_ASKS_TO_FORGET.match(sentence))

        return Message(event, "user", parse(text, "user", is_stale), None)


class Backgrounds:
    def __init__(self, database: Database, activity: ActivityLog) -> None:
        self._database = database
        self._activity = activity

    async def of(self, context: Context, session_id: str, messages: list[Event]) -> Background:
        since = min(message.at for message in messages) - LOOKS_BACK
        scope = (context.project, context.caller.ceiling, since, MOST_COMPARED)
        forgotten = await self._database.fetch(
            f"""SELECT forgotten_at, left(content, 6000) FROM memories
            WHERE {_OF_PROJECT} AND forgotten_at >= $3 AND NOT tags @> '{{session-summary}}'
            ORDER BY forgotten_at DESC LIMIT $4""",
            *scope,
        )
        stored = await self._database.fetch(
            f"""SELECT occurred_at, left(content, 2000) FROM memories
            WHERE {_OF_PROJECT} AND kind <> 'conversation' AND forgotten_at IS NULL
                AND valid_to IS NULL AND occurred_at >= greatest($3, (
                    SELECT started_at FROM sessions
                    WHERE project_id = (SELECT id FROM projects WHERE name = $1) AND id = $5))
            ORDER BY occurred_at DESC LIMIT $4""",
            *scope,
            session_id,
        )
        shown = await self._activity.shown(context, session_id)
        last = max(message.at for message in messages)
        kinds: list[EventKind] = ["prompt", "tool_call"]
        before = await self._activity.read(context, session_id, kinds, until=last, limit=500)
        after = await self._activity.read(context, session_id, kinds, since=last, limit=200)
        return Background(
            # A memory that was made of these very messages is not their source.
            shown=[m.content for m in shown if not _is_made_of(m, session_id, messages)],
            forgotten=[(at, text) for at, text in forgotten],
            stored=[(at, text) for at, text in stored],
            events=list({event.key: event for event in before + after}.values()),
        )


def _is_made_of(memory: Memory, session_id: str, messages: list[Event]) -> bool:
    return memory.session_id == session_id and any(m.at == memory.occurred_at for m in messages)
