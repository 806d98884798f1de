"""Looking after a project's memory as a whole."""

from typing import Literal

from memsys.guidance.stats import Stats
from memsys_mcp_server.registry import Call, tool


@tool("memory")
async def memory_admin(call: Call, operation: Literal["stats"]) -> Stats:
    """stats: how many memories a project has and how many lie idle, the size of its brief, its
    inbox, the last backup, and when hooks last reported."""
    return await call.engine.statistics.of(call.context)
