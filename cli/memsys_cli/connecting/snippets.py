"""Configuration for other MCP clients. Each starts the bridge, so none holds a token."""

import json
import sys

from memsys.home import Home

PLACES = {
    "cursor": ".cursor/mcp.json in the project",
    "vscode": ".vscode/mcp.json in the project",
    "codex": "~/.codex/config.toml",
}


def snippet(client: str, home: Home) -> str:
    arguments = ["-EP", "-m", "memsys_cli", "mcp"]
    if client == "codex":  # it starts servers in the folder that it works in
        command, args, folder = (
            json.dumps(each, ensure_ascii=False)
            for each in (sys.executable, arguments, str(home.folder))
        )
        table = f"[mcp_servers.memsys]\ncommand = {command}\nargs = {args}\n"
        return f"{table}env = {{ MEMSYS_HOME = {folder} }}"
    server = {
        "type": "stdio",
        "command": sys.executable,
        "args": [*arguments, "${workspaceFolder}"],
        "env": {"MEMSYS_HOME": str(home.folder)},
    }
    key = "mcpServers" if client == "cursor" else "servers"
    return json.dumps({key: {"memsys": server}}, indent=2)
