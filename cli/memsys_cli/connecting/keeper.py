"""Keeps the connection's port-forward alive for as long as `connection.json` names one."""

import fcntl
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

import psutil

from memsys.errors import SetupError, Unavailable
from memsys.home import Home
from memsys_cli.client import is_alive
from memsys_cli.connecting import port_forward
from memsys_cli.connecting.connection import Connection, Forward
from memsys_hooks.processes import start_detached

TICK_SECONDS = 0.5
PROBE_EVERY_SECONDS = 5.0
EAGER_SECONDS = 300
"""Of an outage. After that the pause grows, but stays below the bridge's patience."""
EAGER_PAUSE_SECONDS, LATER_PAUSE_SECONDS = 1.0, 6.0
WAIT_SECONDS = 90

_OWNER = "MEMSYS_FORWARD_OF"


def command(home: Home) -> list[str]:
    """Hooks start it in a project's folder and environment, which must not supply modules."""
    return [sys.executable, "-EP", "-m", "memsys_cli", "forward", f"--home={home.folder}"]


def keep(home: Home) -> bool:
    """False at once if another keeper runs."""
    with _file(home, "lock").open("a") as lock:
        if not _wait(lambda: _take(lock), 1):  # `is_running` may hold it for a moment
            return False
        _end_orphan(home)
        alive_at = time.monotonic()
        while forward := _wanted(home):
            alive_at = _tend(home, forward) or alive_at
            is_recent = time.monotonic() - alive_at < EAGER_SECONDS
            pause = EAGER_PAUSE_SECONDS if is_recent else LATER_PAUSE_SECONDS
            _wait(lambda: _wanted(home) != forward, pause)
    return True


def start(home: Home, forward: Forward) -> None:
    """Returns once the server answers through the forward."""
    if not is_running(home):
        start_detached(command(home))
    if not _wait(lambda: is_alive(forward.url, port_forward.PROBE_SECONDS), WAIT_SECONDS):
        raise Unavailable(f"the port-forward at {forward.url} does not work: {last_error(home)}.")


def wait_until_stopped(home: Home) -> None:
    if not _wait(lambda: not is_running(home), WAIT_SECONDS):
        raise SetupError("memsys forward did not stop. End its process.")
    _end_orphan(home)
    for kind in ("pid", "log"):
        _file(home, kind).unlink(missing_ok=True)


def is_running(home: Home) -> bool:
    try:
        with _file(home, "lock").open() as lock:
            return not _take(lock)
    except FileNotFoundError:
        return False


def last_error(home: Home) -> str:
    return port_forward.last_line(home.read(_file(home, "log")).encode()) or "no answer"


def _tend(home: Home, forward: Forward) -> float | None:
    """Runs kubectl until it ends, hangs or is not wanted. Returns when the server last answered."""
    alive_at, misses, started = None, 0, time.monotonic()
    with _file(home, "log").open("ab", buffering=0) as log:
        if log.tell() > 100_000:
            log.truncate(0)
        try:
            with port_forward.kubectl(forward, log, {_OWNER: str(home.folder)}) as process:
                home.write(_file(home, "pid"), str(process.pid))
                # After sleep, kubectl may accept connections that lead nowhere, and never end.
                while misses < 2:
                    pause = PROBE_EVERY_SECONDS if alive_at and not misses else TICK_SECONDS
                    if _wait(lambda: process.poll() is not None or _wanted(home) != forward, pause):
                        return alive_at
                    if is_alive(forward.url, port_forward.PROBE_SECONDS):
                        alive_at, misses = time.monotonic(), 0
                    elif not port_forward.is_free(forward.port):
                        misses += 1
                    elif time.monotonic() - started > port_forward.START_SECONDS:
                        break
                log.write(b"kubectl ran, but nothing answered through it\n")
        except SetupError as error:
            log.write(f"{error}\n".encode())
    return alive_at


def _wanted(home: Home) -> Forward | None:
    with suppress(SetupError):
        return connection.forward if (connection := Connection.of(home)) else None
    return None


def _end_orphan(home: Home) -> None:
    """A keeper that was killed leaves its kubectl, which holds the port."""
    with suppress(ValueError, psutil.Error):
        process = psutil.Process(int(home.read(_file(home, "pid"))))
        if process.environ().get(_OWNER) == str(home.folder):  # ids are used again
            process.kill()


def _take(lock: IO[str]) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if (left := deadline - time.monotonic()) <= 0:
            return False
        time.sleep(min(left, TICK_SECONDS))
    return True


def _file(home: Home, kind: str) -> Path:
    return home.folder / f"forward.{kind}"
