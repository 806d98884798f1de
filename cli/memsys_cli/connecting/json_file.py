"""Edits a JSON file that a person also edits, and keeps its link, mode, owner and layout."""

import codecs
import json
import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from memsys.errors import SetupError

Json = dict[str, Any]


class JsonFile:
    """A missing or empty file holds an empty object."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._target = Path(os.path.realpath(path))
        self.data: bytes | None = None
        try:
            with suppress(FileNotFoundError):
                self.data = self._target.read_bytes()
            data = self.data or b""
            is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            self._text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
            value = json.loads(self._text if self._text.strip() else "{}")
            json.dumps(value, allow_nan=False)
        except OSError as error:
            raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise SetupError(f"{path} is not valid JSON: {error}. Correct it first.") from None
        if not isinstance(value, dict):
            raise SetupError(f"{path} does not hold a JSON object. Correct it first.")
        self.value: Json = value

    def require_writable(self) -> None:
        folder = next(each for each in self._target.parents if each.exists())
        is_locked = self.data is not None and not self._target.stat().st_mode & stat.S_IWUSR
        if is_locked or not os.access(folder, os.W_OK):
            raise SetupError(f"{self._target} is read-only. Make it writable first.")

    def write(self, value: Json) -> None:
        """Always as plain UTF-8, which every reader takes."""
        indent = re.search(r'^[ \t]+(?=")', self._text, re.MULTILINE)
        text = json.dumps(value, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n"
        if "\r\n" in self._text:
            text = text.replace("\n", "\r\n")
        write_whole(self._target, text.encode(errors="backslashreplace"))


def write_whole(path: Path, data: bytes) -> None:
    """Or not at all. A new file is private."""
    target = Path(os.path.realpath(path))
    try:
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
        try:
            with open(handle, "wb") as file:
                file.write(data)
                with suppress(FileNotFoundError, PermissionError):
                    old = target.stat()
                    os.fchmod(handle, stat.S_IMODE(old.st_mode))
                    os.fchown(handle, old.st_uid, old.st_gid)
                file.flush()
                os.fsync(handle)
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(f"{target} cannot be written: {error.strerror}.") from None
