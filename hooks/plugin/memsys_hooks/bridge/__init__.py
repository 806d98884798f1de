"""Carries MCP between a client's standard streams and the server, through outages."""

import os
import sys

from memsys_hooks.bridge.session import Session


def main(folder: str | None = None) -> None:
    """Serves until standard input ends. The project is that of `folder`, or of the current one."""
    # Whatever else prints from here on, even below Python, goes to standard error.
    with os.fdopen(os.dup(1), "wb", buffering=0) as output:
        os.dup2(2, 1)
        session = Session(os.path.abspath(folder or os.curdir), output)
        try:
            for line in sys.stdin.buffer:
                session.receive(line)
            session.finish()
        except KeyboardInterrupt:
            pass
