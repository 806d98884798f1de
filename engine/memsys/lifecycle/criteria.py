"""What a caller can ask to have pruned."""

from typing import Annotated

from pydantic import Field

from memsys.lifecycle.idleness import TOUCHED_AT
from memsys.model import fields as f
from memsys.model.arguments import Arguments
from memsys.storage.database import Parameters


class Criteria(Arguments):
    """A memory must meet all that are given."""

    idle_days: Annotated[int, Field(ge=0, le=36500), f.Number] | None = None
    max_importance: f.Importance | None = None
    max_uses: Annotated[int, Field(ge=0, le=10**9), f.Number] | None = None
    kinds: f.Kinds = []
    tags: f.Tags = []
    ids: f.Ids = []

    def condition(self, bind: Parameters) -> str:
        """SQL on `m`, with the present as $1. Without criteria it selects nothing."""
        tests = [
            (
                f"{TOUCHED_AT} <= $1::timestamptz - {{}} * interval '24 hours'",
                self.idle_days,
                "int",
            ),
            ("m.importance <= {}", self.max_importance, "int"),
            ("m.use_count <= {}", self.max_uses, "int"),
            ("m.kind = ANY({})", self.kinds or None, "text[]"),
            ("m.tags @> {}", self.tags or None, "text[]"),
            ("m.id = ANY({})", self.ids or None, "uuid[]"),
        ]
        given = [test.format(bind(value, sql)) for test, value, sql in tests if value is not None]
        return " AND ".join(given) or "false"

    @property
    def is_empty(self) -> bool:
        return not self.model_dump(exclude_defaults=True)
