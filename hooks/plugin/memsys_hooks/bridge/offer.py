"""The instructions and tools that the server last offered, kept for a start without it."""

import json
import threading
from contextlib import suppress

from memsys_hooks import home
from memsys_hooks.bridge.protocol import Message
from memsys_hooks.files import read_text, write_file


class Offer:
    def __init__(self) -> None:
        self._file = home.path("hooks", "tools.json")
        self._lock = threading.Lock()
        self._kept: Message = {"instructions": "", "tools": []}
        with suppress(OSError, ValueError):
            match json.loads(read_text(self._file)):
                case {"instructions": str(), "tools": list(tools)} as kept:
                    if all(isinstance(tool, dict) for tool in tools):
                        self._kept = kept

    @property
    def instructions(self) -> str:
        return str(self._kept["instructions"])

    @property
    def tools(self) -> list[Message]:
        return list(self._kept["tools"])

    def tool(self, name: object) -> Message:
        return next((tool for tool in self.tools if tool.get("name") == name), {})

    def keep(self, **parts: object) -> None:
        with self._lock, suppress(OSError):
            if self._kept != self._kept | parts:
                self._kept = self._kept | parts
                write_file(self._file, json.dumps(self._kept).encode())
