"""Starts work that outlives the hook, and Claude Code too."""

import os
import sys
import time

from memsys_hooks import home
from memsys_hooks.files import write_file

REVIVE_SECONDS = 30

_PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def start_module(name: str, *arguments: str) -> None:
    """Runs `main` of one of these modules, detached."""
    code = f"import sys; sys.path.insert(0, sys.argv[1]); import memsys_hooks.{name} as s; s.main()"
    start_detached([sys.executable, "-IS", "-c", code, _PACKAGES, *arguments])


def start_detached(argv: list[str]) -> None:
    """In a session of its own, and without our pipes, on which Claude Code waits."""
    silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    os.posix_spawnp(argv[0], argv, os.environ, file_actions=silence, setsid=True)


def revive(server: home.Server) -> None:
    """Starts what keeps the server's port open, if there is such a thing and it is time."""
    stamp = home.path("hooks", "revived")
    try:
        if not server.revive or (
            os.path.exists(stamp) and abs(time.time() - os.path.getmtime(stamp)) < REVIVE_SECONDS
        ):
            return
        write_file(stamp, b"")
        start_detached(server.revive)
    except (OSError, ValueError):
        pass  # the server stays away, which the caller reports
