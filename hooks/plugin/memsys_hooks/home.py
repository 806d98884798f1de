"""What the user's machine says: where the server is, its token, and the local settings."""

import os

from memsys_hooks import Json
from memsys_hooks.files import fingerprint, parse_json, read_text

DEFAULT_URL = "http://127.0.0.1:8091"
LAPTOP = "laptop"

_SETTINGS = {
    "switches": (dict, bool, "an object of true and false"),
    "exclude_projects": (list, str, "a list of strings"),
    "exclude_paths": (list, str, "a list of strings"),
    "vault": (str, str, "a folder's path"),
    "export_folder": (str, str, "a folder's path"),
    "notify": (dict, object, "an object"),
}


class BadSettings(Exception):
    """Its message names the file and the fault."""


class Server:
    """`name` stays the same when the port or the token changes. `revive` is an argv, or empty."""

    def __init__(self, url: str, token: str, name: str, revive: list[str]) -> None:
        self.url, self.token, self.name, self.revive = url, token, name, revive


def path(*names: str) -> str:
    """MEMSYS_HOME, or something in it."""
    folder = os.path.expanduser(os.environ.get("MEMSYS_HOME") or "~/.memsys")
    return os.path.join(os.path.abspath(folder), *names)


def brief_file(project: str | None) -> str:
    name = f"{_plain(project or 'global')[-60:]}-{fingerprint(project or '')[:8]}"
    return path("briefs", name, "MEMORY.md")


def export_file(settings: Json, session: str) -> str | None:
    folder = settings.get("export_folder")
    return path(os.path.expanduser(folder), f"memsys-{label(session)}.txt") if folder else None


def fault_file(folder: str) -> str:
    return path("hooks", "unwritten", fingerprint(folder))


def write_faults(settings: Json) -> list[str]:
    """A sentence for the vault and for the export folder, if the last write there failed."""
    folders = [settings[name] for name in ("vault", "export_folder") if settings.get(name)]
    try:
        faults = {folder: read_text(fault_file(folder)) for folder in folders}
    except OSError:
        return []
    return [f"the last write to {folder} failed: {why}." for folder, why in faults.items() if why]


def label(session: str) -> str:
    """A session's id if that is safe in a file's name, and else a stand-in."""
    return (
        session if 0 < len(session) <= 100 and _plain(session) == session else fingerprint(session)
    )


def server() -> Server:
    """From the environment, else from `memsys connect`, else from `memsys serve`."""
    chosen = _base(os.environ.get("MEMSYS_URL", ""))
    given = os.environ.get("MEMSYS_TOKEN", "").strip()
    connection = _read_object(path("connection.json"))
    connected = _base(str(connection.get("url") or ""))
    served = _base(_read(path("url"))) or DEFAULT_URL
    url = chosen or connected or served
    name, revive, token = url, None, str(connection.get("token") or "").strip()
    if url == connected:
        name, revive = str(connection.get("server") or url), connection.get("revive")
    elif url == served:
        name, token = LAPTOP, "" if connected else token
    if chosen and given:
        name = url  # whatever listens there now need not be what the files describe
    argv = [str(part) for part in revive] if isinstance(revive, list) else []
    return Server(url, given or token or _read(path("token")).strip(), name, argv)


def settings() -> Json:
    """The contents of hooks.json, checked. Unknown names are kept."""
    file = path("hooks.json")
    found = {name: value for name, value in _read_object(file).items() if value is not None}
    for name, (kind, item_kind, wanted) in _SETTINGS.items():
        value = found.get(name, kind())
        items = value.values() if isinstance(value, dict) else value
        if not isinstance(value, kind) or not all(isinstance(item, item_kind) for item in items):
            raise BadSettings(f"{file}: {name} must be {wanted}.")
    megabytes = found.get("spool_megabytes", 1)
    if type(megabytes) not in (int, float) or megabytes <= 0:
        raise BadSettings(f"{file}: spool_megabytes must be a number above 0.")
    return found


def unknown_names(settings: Json) -> list[str]:
    return sorted(settings.keys() - _SETTINGS.keys() - {"spool_megabytes"})


def _plain(text: str) -> str:
    return "".join(c if c.isascii() and (c.isalnum() or c == "_") else "-" for c in text)


def _base(url: str) -> str:
    return url.strip().rstrip("/").removesuffix("/mcp")


def _read(file: str) -> str:
    try:
        return read_text(file)
    except OSError as error:
        raise BadSettings(f"{file} cannot be read: {error.strerror}.") from None


def _read_object(file: str) -> Json:
    text = _read(file).strip()
    try:
        value = parse_json(text or "{}")
    except ValueError:
        raise BadSettings(f"{file} is not valid JSON.") from None
    if not isinstance(value, dict):
        raise BadSettings(f"{file} must hold a JSON object.")
    return value
