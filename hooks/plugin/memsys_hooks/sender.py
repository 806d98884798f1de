"""The process that empties the spool, and how hooks wake it and wait for it."""

import os
import select
import time

from memsys_hooks import home, spool
from memsys_hooks.files import Locked, fingerprint
from memsys_hooks.link import Fault, Link
from memsys_hooks.processes import start_module

PATIENCE_SECONDS = 600  # after the last hook
PAUSES = (0.25, 0.5, 1, 2, 3)
POLL_SECONDS = 0.003

_started: list[float] = []  # when this process last started a sender


def flush(seconds: float) -> bool:
    """Has the spool sent now. False if the server fails, or the time runs out."""
    return wait(Link(home.server(), home.settings()), seconds)


def wait(link: Link, seconds: float) -> bool:
    """Until what is in the spool now has left it."""
    deadline, began = time.monotonic() + seconds, time.time()
    if not (names := spool.waiting(link.server)):
        return True
    if not wake():
        return False
    while os.path.exists(spool.path(names[-1])):
        if link.has_failed_since(began):
            return False
        if time.monotonic() >= deadline:
            if link.last_fault() != "hung":
                link.note("behind")
            return False
        time.sleep(POLL_SECONDS)
    return True


def wake() -> bool:
    """Rings the sender's bell, which is a pipe. If nobody listens, starts one."""
    try:
        with open(_own_file("bell"), "wb", buffering=0, opener=_open_bell) as bell:
            bell.write(b".")
        return True
    except OSError:
        if _started and time.monotonic() - _started[-1] < 1:
            return True  # it is on its way
    try:
        start_module("sender")
    except OSError:
        return False
    _started[:] = [time.monotonic()]
    return True


def main() -> None:
    if os.fork():  # now no descendant of the hook, which Claude Code may kill with all of those
        os._exit(0)
    os.closerange(3, 256)
    os.environ["MEMSYS_HOME"] = home.path()
    os.environ.pop("CLAUDE_PROJECT_DIR", None)  # it serves every conversation, not just this one
    os.environ.pop("MEMSYS_PROJECT", None)
    os.chdir("/")
    # An event that arrives as the lock is let go would have no sender, so look once more.
    while spool.waiting(home.server()):
        with Locked(_own_file("lock"), wait=False):
            if not _send_until_empty():
                return


def _send_until_empty() -> bool:
    from memsys_hooks.delivery import deliver_some

    bell = _listen()
    failures, last_ring = 0, time.monotonic()
    try:
        while time.monotonic() - last_ring < PATIENCE_SECONDS:
            started = time.monotonic()
            try:
                # The port, the token and the settings may all change while the server is away.
                if not deliver_some(Link(home.server(), home.settings()), gently=failures > 0):
                    return True
                failures, last_ring = 0, time.monotonic()
            except (Fault, home.BadSettings):
                pause = started + PAUSES[min(failures, len(PAUSES) - 1)] - time.monotonic()
                failures += 1
                if select.select(bell, [], [], max(0, pause))[0]:
                    os.read(bell[0], 65_536)
                    last_ring = time.monotonic()
        return False
    finally:
        for end in bell:
            os.close(end)


def _listen() -> list[int]:
    """Empty on a file system that has no pipes."""
    try:
        if not os.path.exists(_own_file("bell")):
            os.mkfifo(_own_file("bell"), 0o600)
        return [os.open(_own_file("bell"), os.O_RDWR | os.O_NONBLOCK)]
    except OSError:
        return []


def _open_bell(path: str, flags: int) -> int:
    return os.open(path, os.O_WRONLY | os.O_NONBLOCK)


def _own_file(kind: str) -> str:
    """Hooks whose environments name different servers each have a sender."""
    chosen = [os.environ.get(name, "") for name in ("MEMSYS_URL", "MEMSYS_TOKEN")]
    return home.path("hooks", "senders", f"{fingerprint(' '.join(chosen))}.{kind}")
