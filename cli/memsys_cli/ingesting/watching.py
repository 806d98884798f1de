"""Says when to look at a folder again."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles

from memsys_cli.ingesting.folder import is_hidden
from memsys_hooks.exclusions import IGNORE_FILE

RETRY_SECONDS = 2
RECHECK_SECONDS = 60
"""Network drives send no events, and a server can be restored to an earlier state."""


def keep_in_step(root: Path, sync: Callable[[], bool]) -> None:
    """`sync` says whether it worked. Never returns."""
    logging.getLogger("watchfiles").setLevel(logging.ERROR)
    while True:
        due = 0.0
        for has_changed in _ticks(root):
            if has_changed or time.monotonic() >= due:
                due = time.monotonic() + (RECHECK_SECONDS if sync() else RETRY_SECONDS)


def _ticks(root: Path) -> Iterator[bool]:
    """The first comes once the watch is set. Ends if the folder is replaced or mounted anew."""

    def matters(_: watchfiles.Change, path: str) -> bool:
        parts = Path(path.removeprefix(str(root))).parts
        return path.endswith(IGNORE_FILE) or not any(map(is_hidden, parts))

    watched = _identity(root)
    # The folder is missing, has a name that is not UTF-8, or the system is out of watches.
    with suppress(OSError, RuntimeError):
        for changes in watchfiles.watch(
            root,
            watch_filter=matters,
            step=200,
            rust_timeout=500,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            was_deleted = (watchfiles.Change.deleted, str(root)) in changes
            if was_deleted or _identity(root) != watched or watched is None:
                break
            yield bool(changes)
    yield True
    time.sleep(RETRY_SECONDS)


def _identity(root: Path) -> tuple[int, int] | None:
    try:
        status = root.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
