"""The columns of a memory, by how they change."""

from memsys.model.memory import Memory

VERSIONED = (
    "version", "revision", "updated_at", "author", "content", "kind", "tags", "importance",
    "metadata", "domain", "files", "sensitivity", "occurred_at", "temporal_class",
    "half_life_days", "due_at", "expires_at", "source", "origin",
)  # fmt: skip
UNVERSIONED = (
    "key", "id", "project_id", "session_id", "position", "created_at", "fingerprint", "tier",
    "lifecycle", "pinned", "affirmed_at", "use_count", "last_used_at", "valid_from", "valid_to",
    "superseded_at", "superseded_by", "forgotten_at", "stale", "commit",
    "heat", "first_used_at", "refreshed_at", "placed_at", "associated_revision", "unlinked_at",
)  # fmt: skip

EVERY_COLUMN = ", ".join(UNVERSIONED + VERSIONED)
"""In place of *, which breaks a cached statement when a later release adds a column."""

ATTRIBUTES = ", ".join(
    f"m.{name}" for name in Memory.model_fields if name not in ("content", "project")
)
"""What a reply shows of the memory `m`, but for its content and its project's name."""

FIRST_CHUNK = "memory_key = m.key AND revision = m.revision AND ordinal = 0"


def excerpt(max_bytes: str, chunk: str = FIRST_CHUNK) -> str:
    """The columns `content` and `truncated` of `m`: a long memory shows only that chunk."""
    is_long = f"octet_length(m.content) > {max_bytes}"
    passage = f"(SELECT left(text, {max_bytes}) FROM chunks WHERE {chunk})"
    return f"""CASE WHEN {is_long} THEN {passage} ELSE m.content END AS content,
        {is_long} AS truncated"""
