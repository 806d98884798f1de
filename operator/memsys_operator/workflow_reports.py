"""Asks a system's server for the last run of each workflow, whoever started it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, ValidationError, field_validator

from memsys.canary import Call, CallFailed
from memsys_operator.resource import Manifest, MemorySystem
from memsys_operator.resource.workflows import LastRun

PATH = "/v1/workflows"
INTERVAL = timedelta(seconds=15)
TIMEOUT_SECONDS = 3  # a pass waits for it
ERROR_LIMIT = 500


class Report(BaseModel):
    name: str
    overdue: bool = False
    last_run: LastRun | None = None

    @field_validator("last_run")
    @classmethod
    def _trimmed(cls, run: LastRun | None) -> LastRun | None:
        if run is None:
            return None
        error = run.error and run.error[:ERROR_LIMIT]
        return run.model_copy(update={"counts": run.counts or None, "error": error})


@dataclass
class WorkflowReports:
    connect: Callable[[MemorySystem, Manifest], Call]
    _asked: tuple[datetime, object] | None = field(default=None, init=False)
    _reports: dict[str, Report] | None = field(default=None, init=False)

    def read(
        self, system: MemorySystem, service: Manifest | None, occasion: object, now: datetime
    ) -> dict[str, Report] | None:
        """None without an answer. It asks at each interval, and when `occasion` changes."""
        if service is None:
            self._asked = self._reports = None
        elif not self._asked or self._asked[1] != occasion or now - self._asked[0] >= INTERVAL:
            self._asked = now, occasion
            try:
                self._reports = _parse(self.connect(system, service)("GET", PATH, None))
            except CallFailed:  # the canary and the conditions tell of a server that fails
                self._reports = None
        return self._reports


def _parse(reply: Any) -> dict[str, Report] | None:
    try:
        reports = [Report.model_validate(one) for one in reply["workflows"]]
    except (KeyError, TypeError, ValidationError):  # spec.image can be any program
        return None
    return {report.name: report for report in reports}
