"""What callers ask of memories. The docstrings reach the model in each tool's schema."""

from typing import Annotated, Literal

from pydantic import Field

from memsys.model import fields as f
from memsys.model.arguments import Arguments


class Attributes(Arguments):
    kind: f.Kind | None = None
    tags: f.Tags | None = None
    importance: f.Importance | None = None
    """1 passing, 3 usual, 5 core."""
    metadata: f.Metadata | None = None
    domain: f.Label | None = None
    occurred_at: f.Instant | None = None
    """When it happened, if not now."""
    temporal_class: f.TemporalClass | None = None
    half_life_days: f.HalfLife | None = None
    due_at: f.Instant | None = None
    sensitivity: f.Sensitivity | None = None
    files: f.Files | None = None
    """Paths it is about."""
    source: f.Source | None = None
    origin: f.Origin | None = None
    pinned: bool | None = None


class NewMemory(Attributes):
    content: f.Content
    """A statement that will make sense on its own later."""
    session_id: f.Label | None = None
    ttl_seconds: f.Ttl | None = None
    supersedes: f.Ids = []
    """Ids of memories that this replaces."""
    idempotency_key: f.Label | None = None


class Changes(Attributes):
    content: f.Content | None = None
    ttl_seconds: Annotated[int, Field(ge=0, le=f.MAX_TTL_SECONDS), f.Number] | None = None
    """0 removes the expiry."""
    tier: f.Tier | None = None


class Edit(Changes):
    id: f.Id


class Filters(Arguments):
    kinds: f.Kinds = []
    tags: f.Tags = []
    """All must be present."""
    metadata: f.Metadata = {}
    """Values to match; a list means any of them."""
    session_id: f.Label | None = None
    domain: f.Label | None = None
    since: f.Instant | None = None
    until: f.ClosingInstant | None = None
    as_of: f.ClosingInstant | None = None
    """What was true then."""
    known_at: f.ClosingInstant | None = None
    """What had been stored by then."""

    @property
    def is_of_the_past(self) -> bool:
        return bool(self.as_of or self.known_at)


class Recall(Filters):
    query: f.QueryText
    """A question, keywords or an identifier."""
    limit: f.Limit = 10
    max_tokens: Annotated[int, Field(ge=1), f.Number] | None = None
    effort: Literal["fast", "best"] = "fast"
    explain: bool = False
    track_use: bool = True


class Listing(Filters):
    limit: f.Limit = 20
    cursor: f.Label | None = None
