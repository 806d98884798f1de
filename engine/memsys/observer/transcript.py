"""A session as plain text, for people and for grep."""

from collections.abc import Iterable
from datetime import UTC

from memsys.activity.events import MESSAGES, Event
from memsys.observer.wrappers import spoken


def plain_text(events: Iterable[Event]) -> str:
    """Messages in full, and a line for each tool call and commit."""
    return "\n".join(
        f"[{event.at.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC] {entry}\n"
        for event in events
        if (entry := _entry(event))
    )


def _entry(event: Event) -> str:
    if event.kind in MESSAGES:
        speaker = "User" if event.kind == "prompt" else "Assistant"
        return f"{speaker}:\n{words}" if (words := spoken(event.text)) else ""
    subject = " ".join((event.text or ", ".join(event.files)).split())
    if event.kind == "tool_call":
        return f"{event.name}{' (failed)' * (event.ok is False)}: {subject}".rstrip(": ")
    return f"Commit {event.name}: {subject}" if event.kind == "commit" else ""
