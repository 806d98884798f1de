"""Importing this package registers every tool."""

from memsys_mcp_server.tools import activity, admin, compat, core, graph, guidance, memory

__all__ = ["activity", "admin", "compat", "core", "graph", "guidance", "memory"]
