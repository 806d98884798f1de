"""The hook: reads Claude Code's JSON on standard input, and prints Claude Code's JSON."""

import _signal  # type: ignore[import-not-found]
import os
import select
import sys
import time

DEFAULT_SECONDS = 1.5
LONGEST_SECONDS = 600
SHARE_TO_WAIT = 0.8  # the rest is for Python to start, and for the spool
GRACE_SECONDS = 5  # for a disk that hangs; giving up sooner would lose events on a busy machine


def main() -> None:
    """Never fails: an exit code or a traceback would land in the user's conversation."""
    try:
        seconds = _seconds()
        deadline = time.monotonic() + seconds * SHARE_TO_WAIT
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, seconds + GRACE_SECONDS)

        sys.dont_write_bytecode = False
        from memsys_hooks.files import to_json
        from memsys_hooks.handling import handle

        if output := handle(_received(deadline), deadline):
            print(to_json(output), flush=True)
    finally:
        os._exit(0)  # also saves the time that Python takes to tidy up


def _received(deadline: float) -> bytes:
    pieces = []
    while select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
        pieces.append(os.read(0, 262_144))
        if not pieces[-1]:
            break
    return b"".join(pieces)


def _seconds() -> float:
    try:
        seconds = float(os.environ.get("MEMSYS_HOOK_SECONDS", ""))
    except ValueError:
        return DEFAULT_SECONDS
    return min(seconds, LONGEST_SECONDS) if seconds > 0 else DEFAULT_SECONDS
