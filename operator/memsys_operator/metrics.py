"""The operator's Prometheus metrics: what each MemorySystem's status says, and its own work.

A system is named by one label, system="NAMESPACE/NAME". Prometheus would rename a label called
`namespace`, which it uses for the operator's own.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    ProcessCollector,
    start_http_server,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from memsys.errors import SetupError

Status = Mapping[str, Any]

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


def _age(moment: str) -> float:
    return time.time() - datetime.fromisoformat(moment).timestamp()


def _is_failing(state: str) -> bool:
    return state in ("Failed", "Stuck")


def _seconds(milliseconds: float) -> float:
    return milliseconds / 1000


# The name after memsys_system_, then the status field, its conversion and the help text.
_GAUGES: dict[str, tuple[str, Any, str]] = {
    "canary_passed": ("canary.passed", float, "1 if the last canary passed"),
    "canary_recall": ("canary.recall", float, "Share that the last canary found"),
    "canary_p95_seconds": ("canary.p95Ms", _seconds, "p95 of the last canary's recalls"),
    "canary_age_seconds": ("canary.lastRun", _age, "Time since the last canary"),
    "backup_age_seconds": ("backup.newest.createdAt", _age, "Age of the newest good backup"),
    "backup_size_bytes": ("backup.newest.bytes", float, "Size of the newest good backup"),
    "backup_memories": ("backup.newest.memories", float, "Memories in the newest good backup"),
    "backup_succeeded": ("backup.lastAttempt.ok", float, "1 if the last backup succeeded"),
    "drill_succeeded": ("backup.lastDrill.ok", float, "1 if the last restore drill succeeded"),
    "drill_age_seconds": ("backup.lastDrill.finished", _age, "Time since the last restore drill"),
}
# The same after memsys_system_workflow_, from an entry of status.workflows.
_WORKFLOW_GAUGES: dict[str, tuple[str, Any, str]] = {
    "failed": ("state", _is_failing, "1 if it failed, or its Job cannot run"),
    "overdue": ("overdue", float, "1 if it missed a scheduled run"),
    "age_seconds": ("lastRun.finishedAt", _age, "Time since its last run ended"),
}


class OperatorMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self._systems = _Systems()
        registry.register(self._systems)
        ProcessCollector(registry=registry)
        self._seconds = Histogram(
            "memsys_operator_reconcile_seconds",
            "Time of one pass over a system",
            buckets=_SECONDS,
            registry=registry,
        )
        self._errors = Counter(
            "memsys_operator_reconcile_errors", "Passes that ended in an error", registry=registry
        )

    def serve(self, port: int) -> None:
        """Answers on every address, from a thread, until the process ends."""
        try:
            try:
                start_http_server(port, "::", self.registry)  # takes IPv4 too
            except OSError:  # no IPv6 here
                start_http_server(port, "0.0.0.0", self.registry)
        except OSError as error:
            raise SetupError(
                f"--metrics-port: cannot listen on {port}: {error.strerror}. Pass another."
            ) from None

    def observe(self, namespace: str, name: str, status: Status) -> None:
        self._systems.statuses[f"{namespace}/{name}"] = status

    def forget(self, namespace: str, name: str) -> None:
        self._systems.statuses.pop(f"{namespace}/{name}", None)

    @contextmanager
    def reconciling(self) -> Iterator[None]:
        with self._seconds.time(), self._errors.count_exceptions():
            yield


class _Systems(Collector):
    """Makes its series at each scrape, so none outlives the field that it came from."""

    def __init__(self) -> None:
        self.statuses: dict[str, Status] = {}

    def collect(self) -> Iterator[Metric]:
        statuses = self.statuses.copy()  # passes write from other threads
        for name, (path, convert, text) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"memsys_system_{name}", text, labels=["system"])
            for system, status in statuses.items():
                if (value := _field(status, path)) is not None:
                    gauge.add_metric([system], convert(value))
            yield gauge
        yield from _workflow_gauges(statuses)
        conditions = GaugeMetricFamily(
            "memsys_system_condition",
            "1 for each condition as it stands",
            labels=["system", "condition", "status", "reason"],
        )
        upgrades = GaugeMetricFamily(
            "memsys_system_upgrade", "1 for the phase of an upgrade", labels=["system", "phase"]
        )
        repairs = CounterMetricFamily(
            "memsys_system_repairs", "Rebuilds of a drifted index", labels=["system"]
        )
        for system, status in statuses.items():
            for condition in status.get("conditions") or ():
                labels = [condition.get(key) or "" for key in ("type", "status", "reason")]
                conditions.add_metric([system, *labels], 1)
            if phase := _field(status, "upgrade.phase"):
                upgrades.add_metric([system, phase], 1)
            repairs.add_metric([system], _field(status, "canary.repairs") or 0)
        yield from (conditions, upgrades, repairs)


def _workflow_gauges(statuses: Mapping[str, Status]) -> Iterator[Metric]:
    for name, (path, convert, text) in _WORKFLOW_GAUGES.items():
        labels = ["system", "workflow"]
        gauge = GaugeMetricFamily(f"memsys_system_workflow_{name}", text, labels=labels)
        for system, status in statuses.items():
            for workflow, entry in (status.get("workflows") or {}).items():
                if (value := _field(entry, path)) is not None:
                    gauge.add_metric([system, workflow], float(convert(value)))
        yield gauge


def _field(status: Status, path: str) -> Any:
    value: Any = status
    for key in path.split("."):
        value = (value or {}).get(key)
    return value
