"""What `serve` does for the workflows where no cluster does it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial

from memsys.engine import Engine
from memsys.errors import Unavailable
from memsys.settings import Settings
from memsys.workflow_list import workflows
from memsys_cli import children

POLL_SECONDS = 2.0
IDLE_SECONDS = 20
CRASH_PAUSE_SECONDS = 5.0

Companion = Callable[[], Coroutine[None, None, None]]

log = logging.getLogger(__name__)


def companions(engine: Engine, settings: Settings) -> list[Companion]:
    if settings.scheduler == "external":
        return []
    return [partial(_keep_worker, engine, settings.database_url)]


async def _keep_worker(engine: Engine, database_url: str) -> None:
    """There is a worker only while runs wait, so an idle laptop pays no memory for it."""
    command = ["workflow", "worker", "--idle-seconds", str(IDLE_SECONDS)]
    while True:
        engine.runs.was_added.clear()
        try:
            if not workflows().keys() & await engine.runs.unfinished():
                with suppress(TimeoutError):
                    await asyncio.wait_for(engine.runs.was_added.wait(), POLL_SECONDS)
            elif code := await children.run(command, {"MEMSYS_DATABASE_URL": database_url}):
                log.warning("the worker ended with code %d; starting another", code)
                await asyncio.sleep(CRASH_PAUSE_SECONDS)
        except Unavailable:
            await asyncio.sleep(POLL_SECONDS)
        except Exception:
            log.exception("the worker could not be started; trying again")
            await asyncio.sleep(CRASH_PAUSE_SECONDS)
