"""Commands that `serve` runs in processes of their own, which end when it does."""

import os
import signal
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

STOP_SECONDS = 10

_IS_CHILD = "MEMSYS_CHILD_OF_SERVE"


async def run(arguments: list[str], environment: Mapping[str, str]) -> int:
    """Returns the exit code of `memsys ARGUMENTS`. If cancelled, it stops the command first."""
    import asyncio  # every command loads this module

    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "memsys_cli", *arguments),
        env={**os.environ, **environment, _IS_CHILD: "1"},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
    )
    try:
        return await child.wait()
    finally:
        assert child.stdin
        child.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), STOP_SECONDS)
        if child.returncode is None:
            child.kill()
            await child.wait()


def end_with_parent() -> None:
    """In a child, watches its standard input, which the kernel closes however `serve` ends."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    if os.environ.pop(_IS_CHILD, None):
        threading.Thread(target=watch, daemon=True).start()
