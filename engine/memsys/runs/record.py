"""What is known of one run."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel

Cause = Literal["schedule", "request"]
Status = Literal["queued", "running", "succeeded", "failed"]

COLUMNS = """id AS run_id, workflow, status, cause, requested_by, only_project AS project, dry_run,
    counts, output, error, attempts, queued_at, started_at, finished_at, undone_at"""


class RunRecord(BaseModel):
    run_id: UUID
    workflow: str
    status: Status
    cause: Cause
    requested_by: str
    project: str | None = None
    """None if it covers every project."""
    dry_run: bool
    counts: dict[str, int]
    output: dict[str, Any] | None = None
    error: str | None = None
    attempts: int
    queued_at: datetime
    started_at: datetime | None = None
    finished_at: datetime | None = None
    undone_at: datetime | None = None

    @property
    def is_over(self) -> bool:
        return self.status in ("succeeded", "failed")
