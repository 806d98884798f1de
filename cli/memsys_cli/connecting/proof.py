"""Runs the installed commands as Claude Code would. Each check raises a `MemsysError`."""

import json
import os
import subprocess
from typing import Any

from memsys.errors import SetupError, Unavailable
from memsys.home import Home
from memsys_cli.connecting import plugin
from memsys_cli.connecting.claude_settings import HOOKS, PLUGINS, ClaudeSettings, our_commands
from memsys_cli.connecting.json_file import JsonFile

SECONDS = 120
HOOK_SECONDS = 20
PONG = "memsys: pong"


def settings_hooks(home: Home, settings: ClaudeSettings) -> str:
    if settings.value.get("disableAllHooks"):
        raise SetupError(f"{settings.path} has disableAllHooks, so no hook runs. Remove that key")
    return _ping(home, settings, {})


def plugin_hooks(home: Home, settings: ClaudeSettings) -> str:
    is_enabled = (settings.value.get(PLUGINS) or {}).get(plugin.PLUGIN)
    if not is_enabled or settings.connected_home != home:
        raise SetupError(f"{settings.path} does not enable the plugin in {plugin.folder_of(home)}")
    root = {"CLAUDE_PLUGIN_ROOT": str(plugin.folder_of(home) / "plugin")}
    return _ping(home, JsonFile(plugin.folder_of(home) / plugin.HOOKS_FILE), root)


def bridge(home: Home, project: str) -> str:
    file = JsonFile(plugin.folder_of(home) / plugin.SERVERS_FILE)
    if not (server := next(iter(file.value.get("mcpServers", {}).values()), None)):
        raise SetupError(f"{file.path} is missing, or names no server")
    client = {"name": "memsys", "version": "1"}
    requests = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client},
        "tools/list": {},
        "tools/call": {"name": "memory_list", "arguments": {"limit": 1, "project": project}},
    }
    lines = [{"jsonrpc": "2.0", "id": m, "method": m, "params": p} for m, p in requests.items()]
    printed = _run([server["command"], *server["args"]], lines, server.get("env", {}))
    match {reply.get("id"): reply.get("result") for reply in printed}:
        case {"tools/call": {"isError": True, "content": [{"text": reason}]}}:
            raise Unavailable(reason.removesuffix(" memsys doctor finds the cause."))
        case {"tools/call": {"structuredContent": _}, "tools/list": {"tools": tools}}:
            return f"offers {len(tools)} tools, and a call went through"
    raise Unavailable("the bridge did not answer as memsys does")


def _ping(home: Home, file: JsonFile, environment: dict[str, str]) -> str:
    commands = our_commands(file.value)
    if missing := [event for event in plugin.hooks(home) if event not in commands]:
        events = f" for {', '.join(missing)}" if commands else ""
        raise SetupError(f"{file.path} lacks memsys's {HOOKS}{events}")
    for command in set(commands.values()):
        ping = {"hook_event_name": "Ping", "session_id": "ping"}
        match _run(["/bin/sh", "-c", command], [ping], environment):
            case [{"hookSpecificOutput": {"additionalContext": str(text)}}] if PONG in text:
                continue
            case [{"systemMessage": str(reason)}]:
                raise Unavailable(reason.removeprefix("memsys: "))
        raise Unavailable("the hook did not answer as memsys does")
    return f"{len(commands)} events, and a test event went through"


def _run(argv: list[str], lines: list[Any], extra: dict[str, str]) -> list[dict[str, Any]]:
    """Without this shell's settings, which Claude Code may not have."""
    ours = ("MEMSYS_", "CLAUDE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    try:
        done = subprocess.run(
            argv,
            input="".join(f"{json.dumps(line)}\n" for line in lines),
            env=environment | extra | {"MEMSYS_HOOK_SECONDS": str(HOOK_SECONDS)},
            cwd="/",  # in no project, and in no excluded folder
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
        if printed := [dict(json.loads(line)) for line in done.stdout.splitlines()]:
            return printed
        cause = done.stderr.strip().rpartition("\n")[2] or "it printed nothing"
    except (OSError, ValueError, TypeError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    raise SetupError(f"its command does not run: {cause}")
