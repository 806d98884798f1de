"""Takes runs from the queue, for as long as it is left to."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from memsys.engine import Engine
from memsys.errors import Unavailable
from memsys.runs.queue import runnable
from memsys.settings import Settings
from memsys_workflows.runner import TWIN_SECONDS, drain

POLL_SECONDS = 0.25
HEAD_START_SECONDS = 3.0
"""After so long, the next workflow starts beside the last, so that none starves."""
OUTAGE_SECONDS = 5.0
CONNECT_AGAIN_SECONDS = 1.0

log = logging.getLogger(__name__)


@asynccontextmanager
async def engine_for_runs(settings: Settings, patience: float = math.inf) -> AsyncIterator[Engine]:
    """It leaves the indexes to the servers, and loads no model before its first run."""
    engine, deadline = Engine.from_settings(settings), time.monotonic() + patience
    engine.upkeep.is_left_to_servers = True
    try:
        while True:
            try:
                await engine.start()
                break
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(CONNECT_AGAIN_SECONDS)
        yield engine
    finally:
        await engine.stop()


async def work(engine: Engine, idle_seconds: float = math.inf) -> None:
    """Returns after `idle_seconds` with no run. If cancelled, it leaves its runs to be resumed."""
    tasks: dict[str, asyncio.Task[None]] = {}
    started_at = busy_at = time.monotonic()
    try:
        while tasks or time.monotonic() - busy_at < idle_seconds:
            if tasks:
                await asyncio.wait(tasks.values(), timeout=POLL_SECONDS)
                busy_at = time.monotonic()
            else:
                await asyncio.sleep(POLL_SECONDS)
            tasks = {name: task for name, task in tasks.items() if not task.done()}
            if tasks and time.monotonic() - started_at < HEAD_START_SECONDS:
                continue
            with suppress(Unavailable):
                for name in await engine.runs.unfinished():
                    if name in runnable() and name not in tasks:
                        tasks[name] = asyncio.create_task(_take(engine, name))
                        started_at = time.monotonic()
                        break
    finally:
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _take(engine: Engine, name: str) -> None:
    """Its pauses outlast the head start, so a workflow that cannot go on holds up no other."""
    try:
        while not await drain(engine, name) and name in await engine.runs.unfinished():
            await asyncio.sleep(TWIN_SECONDS)
    except Unavailable as error:
        log.warning("%s will be resumed: %s", name, error)
        await asyncio.sleep(OUTAGE_SECONDS)
    except Exception:
        log.exception("%s could not be run; trying again", name)
        await asyncio.sleep(OUTAGE_SECONDS)
