"""Starts the keeper at login: as a launchd agent, or a systemd user unit."""

import hashlib
import os
import plistlib
import subprocess
import sys
from pathlib import Path

from memsys.home import Home
from memsys_cli.connecting import keeper
from memsys_cli.connecting.json_file import write_whole

SECONDS = 30

_UNIT = """[Unit]
Description=memsys port-forward

[Service]
ExecStart={command}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
"""


def file_of(home: Home) -> Path:
    name = f"memsys-forward-{hashlib.sha256(bytes(home.folder)).hexdigest()[:8]}"
    if _is_mac():
        return Path.home() / f"Library/LaunchAgents/dev.{name}.plist"
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(config, f"systemd/user/{name}.service")


def is_available() -> bool:
    return _launchctl("print") if _is_mac() else _systemctl("show-environment")


def is_installed(home: Home) -> bool:
    return file_of(home).exists() and file_of(home).read_bytes() == _contents(home)


def install(home: Home) -> bool:
    """False, and nothing is left, if the service manager refuses."""
    write_whole(file := file_of(home), _contents(home))
    if _is_mac():
        _launchctl("bootout", file)
        is_taken = _launchctl("bootstrap", file)
    else:
        is_taken = _systemctl("daemon-reload") and _systemctl("enable", "--now", file.name)
    if not is_taken:
        remove(home)
    return is_taken


def remove(home: Home) -> None:
    if (file := file_of(home)).exists():
        if _is_mac():
            _launchctl("bootout", file)
        else:
            _systemctl("disable", "--now", file.name)
        file.unlink()


def _contents(home: Home) -> bytes:
    command = keeper.command(home)
    if not _is_mac():
        return os.fsencode(_UNIT.format(command=" ".join(map(_quoted, command))))
    agent = {"Label": file_of(home).stem, "ProgramArguments": command, "RunAtLoad": True}
    return plistlib.dumps(agent | {"KeepAlive": {"SuccessfulExit": False}})


def _is_mac() -> bool:
    return sys.platform == "darwin"


def _quoted(argument: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return '"' + argument.translate(str.maketrans(escapes)) + '"'


def _launchctl(verb: str, *files: Path) -> bool:
    return _succeeds("launchctl", verb, f"gui/{os.getuid()}", *map(str, files))


def _systemctl(*arguments: str) -> bool:
    return _succeeds("systemctl", "--user", *arguments)


def _succeeds(*argv: str) -> bool:
    try:
        return subprocess.run(argv, capture_output=True, timeout=SECONDS).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
