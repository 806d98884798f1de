"""Reads and writes small files and JSON. It calls the C half of `json`, which loads at once."""

import os
from _json import encode_basestring_ascii, make_encoder, make_scanner

from memsys_hooks import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Dialect:
    strict = False
    object_hook = object_pairs_hook = None
    parse_float = float
    parse_int = int
    parse_constant = dict[str, None]().get  # NaN and Infinity become null


_scan = make_scanner(_Dialect)  # type: ignore[arg-type]
_encode = make_encoder(None, str, encode_basestring_ascii, None, ":", ",", False, False, True)


def parse_json(text: str) -> "Any":
    """Raises ValueError."""
    text = text.strip()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError, RecursionError):  # SystemError: its error class is unloaded
        raise ValueError("not JSON") from None
    if end < len(text):
        raise ValueError("text follows the JSON")
    return value


def to_json(value: object) -> str:
    """On one line, in ASCII."""
    return "".join(_encode(value, 0))


def decode(data: bytes) -> str:
    """Whichever way an editor saved it."""
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    return data.decode("utf-8", "replace").removeprefix("\ufeff")


def read_text(path: str) -> str:
    """Empty if the file is missing."""
    try:
        with open(path, "rb", buffering=0) as file:
            return decode(file.readall())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def open_private(path: str, flags: int) -> int:
    """Makes the file and its folders if they are missing, for their owner alone."""
    try:
        return os.open(path, flags | os.O_CREAT, 0o600)
    except FileNotFoundError:
        make_folder(os.path.dirname(path))
        return os.open(path, flags | os.O_CREAT, 0o600)


def make_folder(path: str) -> None:
    if path and not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        os.makedirs(path, 0o700, exist_ok=True)


def write_file(path: str, data: bytes, mode: int = 0o600) -> None:
    """Whole or not at all."""
    folder, name = os.path.split(path)
    draft = f"{folder}/.{name}.{os.getpid()}"
    try:
        with open(draft, "wb", opener=open_private) as file:
            file.write(data)
        if mode != 0o600:
            os.chmod(draft, mode)
        os.replace(draft, path)
    except OSError:
        remove(draft)
        raise


class Locked:
    """A small file of JSON, which one process has at a time. A damaged one reads as empty."""

    def __init__(self, path: str, wait: bool = True) -> None:
        """Raises OSError, also if `wait` is off and another process has the file."""
        self._file = open_private(path, os.O_RDWR)
        try:
            os.lockf(self._file, os.F_LOCK if wait else os.F_TLOCK, 0)
        except OSError:
            os.close(self._file)
            raise

    def read(self) -> Json:
        try:
            value = parse_json(decode(os.pread(self._file, os.fstat(self._file).st_size, 0)))
        except ValueError:
            return {}
        return value if isinstance(value, dict) else {}

    def write(self, value: Json) -> None:
        os.ftruncate(self._file, os.pwrite(self._file, to_json(value).encode(), 0))

    def __enter__(self) -> "Locked":
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self._file)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except (FileNotFoundError, NotADirectoryError):
        pass


def fingerprint(text: str) -> str:
    from _blake2 import blake2b

    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=12).hexdigest()
