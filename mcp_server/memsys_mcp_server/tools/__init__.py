"""Importing this package registers every tool."""

from memsys_mcp_server.tools import admin, compat, core, graph, guidance, memory

__all__ = ["admin", "compat", "core", "graph", "guidance", "memory"]
