"""The metrics that describe the engine's state. /metrics needs no token, so they are cached."""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memsys.clock import system_clock
from memsys.engine import Engine
from memsys.errors import Unavailable
from memsys.figures import Figures, Run, read_figures
from memsys.health import Status
from memsys.runs.timetable import Timetable, Troubles
from memsys.workflow_list import workflows

# A reading is kept 50 times as long as it took, so scrapes use 2% of one connection.
REST_FACTOR, SHORTEST_REST, LONGEST_REST = 50, 1.0, 60.0
PATIENCE_SECONDS = 3.0  # Prometheus gives a scrape 10
FIGURES_SECONDS = 10.0

log = logging.getLogger(__name__)


class Gauges(Collector):
    """Makes its series at each scrape, so one whose value is unknown is absent."""

    def __init__(self, engine: Engine, timetable: Timetable) -> None:
        self._engine = engine
        self._timetable = timetable
        self._troubles: Troubles | None = None
        self._status: Status | None = None
        self._figures: Figures | None = None
        self._reading: asyncio.Task[None] | None = None
        self._due = 0.0

    async def refresh(self) -> None:
        """A slow reading goes on by itself, and a later scrape shows it."""
        if self._reading is None or (self._reading.done() and time.monotonic() >= self._due):
            self._reading = asyncio.create_task(self._read())
        await asyncio.wait([self._reading], timeout=PATIENCE_SECONDS)

    def collect(self) -> Iterator[Metric]:
        if self._status:
            yield from _of_status(self._status)
        if self._figures:
            yield from _of_figures(self._figures)
        if self._troubles:
            yield from _of_workflows(self._troubles)

    async def _read(self) -> None:
        started, status, figures, troubles = time.monotonic(), None, None, None
        try:
            status = await self._engine.health.status()
            if status.components["postgres"].ok:
                with suppress(Unavailable, TimeoutError):
                    async with asyncio.timeout(FIGURES_SECONDS):
                        figures = await read_figures(self._engine.database, system_clock())
                        troubles = await self._timetable.troubles()
        except Exception:  # the counters must still be served
            log.exception("the metrics could not be read")
        self._status, self._figures, self._troubles = status, figures, troubles
        rest = (time.monotonic() - started) * REST_FACTOR if figures else 0
        self._due = time.monotonic() + min(max(rest, SHORTEST_REST), LONGEST_REST)


def _of_status(status: Status) -> Iterator[Metric]:
    for name, text, count in (
        ("memories", "Memories stored", status.memories),
        ("pending", "Memories not in every index", status.pending),
    ):
        yield from _gauge(name, text, math.nan if count is None else count)
    working = {name: int(component.ok) for name, component in status.components.items()}
    yield _labelled("component_up", "1 if it works", "component", working)


def _of_figures(figures: Figures) -> Iterator[Metric]:
    yield _labelled("tier_memories", "Memories in each tier", "tier", figures.tiers)
    yield from _gauge("database_bytes", "Size of the database", figures.database_bytes)
    if run := figures.canary:
        p95 = _number(run, "p95_ms")
        yield from _gauge("canary_passed", "1 if the last canary passed", run.ok)
        yield from _gauge("canary_recall", "Share that it found", _number(run, "recall"))
        yield from _gauge("canary_p95_seconds", "p95 of its recalls", p95 and p95 / 1000)
        yield from _gauge("canary_age_seconds", "Time since the last canary", _age(run))
    if run := figures.backup:
        yield from _gauge("backup_succeeded", "1 if the last backup succeeded", run.ok)
    if run := figures.good_backup:
        yield from _gauge("backup_age_seconds", "Time since the last good backup", _age(run))
        yield from _gauge("backup_size_bytes", "Size of that backup", _number(run, "bytes"))
    if run := figures.drill:
        yield from _gauge("drill_succeeded", "1 if the last restore drill succeeded", run.ok)
        yield from _gauge("drill_age_seconds", "Time since the last restore drill", _age(run))


def _of_workflows(troubles: Troubles) -> Iterator[Metric]:
    for name, text, named in (
        ("workflow_failed", "1 if its last run failed", troubles.failed),
        ("workflow_overdue", "1 if it has missed a turn", troubles.overdue),
    ):
        yield _labelled(name, text, "workflow", {each: int(each in named) for each in workflows()})
    yield from _gauge("workflow_unclaimed_runs", "Runs that no worker takes", troubles.unclaimed)


def _gauge(name: str, text: str, value: float | None) -> Iterator[Metric]:
    if value is not None:
        yield GaugeMetricFamily(f"memsys_{name}", text, value=float(value))


def _labelled(name: str, text: str, label: str, values: dict[str, int]) -> Metric:
    gauge = GaugeMetricFamily(f"memsys_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _number(run: Run, field: str) -> float | None:
    """A report is stored as its writer sent it."""
    value = run.report.get(field)
    return value if isinstance(value, int | float) and abs(value) < 1e18 else None


def _age(run: Run) -> float:
    return max((system_clock() - run.at).total_seconds(), 0)
