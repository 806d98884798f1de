"""What counts as idle, and what is spared. Conditions are SQL on `m`, with the present as $1."""

from memsys.model.documents import IS_DOCUMENT
from memsys.runs.pages import IS_CURRENT

FADING_DAYS = 30
DOWNGRADE_DAYS = 60
ARCHIVE_DAYS = 120

TOUCHED_AT = "greatest(m.created_at, m.affirmed_at, m.last_used_at, m.refreshed_at)"
"""When it was last stored, repeated, reworded, verified or used."""


def days_ago(days: int) -> str:
    """In hours, so that no change to summer time moves it."""
    return f"($1::timestamptz - interval '{24 * days} hours')"


def idle_for(days: int) -> str:
    return f"{TOUCHED_AT} <= {days_ago(days)}"


SPARED = {
    "it is pinned": "m.pinned",
    "it has importance 5": "m.importance = 5",
    "feedback, learnings and procedures are never pruned": (
        "m.kind IN ('feedback', 'learning', 'procedure')"
    ),
    "triggers and contexts work without being recalled": (
        "m.kind = 'trigger' OR m.tags && '{product-context,active-context}'"
    ),
    "it is one of the user's rules, which every brief has": (
        "m.kind = 'preference' AND m.origin = 'user-confirmed'"
    ),
    "its file keeps it, through memsys ingest": IS_DOCUMENT,
    "its deadline is still to come": "coalesce(m.due_at > $1, false)",
    "it is archived, superseded or expired already": f"NOT ({IS_CURRENT})",
}
"""By the reason that memory_prune gives."""

IS_PRUNABLE = f"NOT ({' OR '.join(SPARED.values())})"
IS_DUE_FOR_ARCHIVE = f"m.importance <= 2 AND {idle_for(ARCHIVE_DAYS)}"
# A downgrade makes a version, so the next one waits as long again.
IS_DUE_FOR_DOWNGRADE = f"""m.importance > 1 AND {idle_for(DOWNGRADE_DAYS)}
    AND m.updated_at <= {days_ago(DOWNGRADE_DAYS)} AND NOT ({IS_DUE_FOR_ARCHIVE})"""
