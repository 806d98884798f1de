"""The copy of the plugin in the home, which is a marketplace that Claude Code reads in place."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from memsys.assets import asset
from memsys.home import Home
from memsys_cli.connecting.json_file import Json, write_whole

MARKETPLACE = "memsys-local"
PLUGIN = f"memsys@{MARKETPLACE}"
HOOKS_FILE, SERVERS_FILE = "plugin/hooks/hooks.json", "plugin/.mcp.json"
MARK = " # memsys connect"


def folder_of(home: Home) -> Path:
    return home.folder / "marketplace"


def hooks(home: Home) -> Json:
    """The plugin's list of events, with commands that need nothing from the environment."""
    script = shlex.join([sys.executable, "-IS", str(folder_of(home) / "plugin/hook.py")])
    # Python exits 2 if the script has gone, and that would erase the user's prompt.
    command = f"MEMSYS_HOME={shlex.quote(str(home.folder))} {script} || true{MARK}"
    events: Json = json.loads(asset(f"hooks/{HOOKS_FILE}").read_bytes())["hooks"]
    for groups in events.values():
        for handler in (handler for group in groups for handler in group["hooks"]):
            handler.pop("args", None)
            handler["command"] = command
    return events


def differences(home: Home) -> dict[Path, bytes | None]:
    """The files to write, and with None those to delete."""
    wanted = {folder_of(home) / name: data for name, data in _files(home).items()}
    found = _read(folder_of(home))
    stale: dict[Path, bytes | None] = dict.fromkeys(found.keys() - wanted.keys())
    return stale | {path: data for path, data in wanted.items() if found.get(path) != data}


def install(home: Home) -> None:
    for path, data in differences(home).items():
        if data is None:
            path.unlink()
        else:
            write_whole(path, data)
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)


def _files(home: Home) -> dict[str, bytes]:
    source = asset("hooks/plugin")
    files = {f"plugin/{path.relative_to(source)}": data for path, data in _read(source).items()}
    bridge = {
        "command": sys.executable,
        "args": ["-I", str(folder_of(home) / "plugin/bridge.py")],
        "env": {"MEMSYS_HOME": str(home.folder)},
    }
    servers = json.loads(files[SERVERS_FILE])["mcpServers"]
    written = {
        HOOKS_FILE: {"hooks": hooks(home)},
        SERVERS_FILE: {"mcpServers": {name: each | bridge for name, each in servers.items()}},
        ".claude-plugin/marketplace.json": {
            "name": MARKETPLACE,
            "description": "The plugin of the memsys on this machine.",
            "owner": {"name": "memsys"},
            "plugins": [{"name": "memsys", "source": "./plugin"}],
        },
    }
    return files | {name: json.dumps(value, indent=2).encode() for name, value in written.items()}


def _read(folder: Path) -> dict[Path, bytes]:
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file()}
