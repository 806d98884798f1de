from memsys.engine import Engine
from memsys.lifecycle.refreshing import refresh_used
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("memory-verify-sweep", schedule="30 6 * * *", counts=["refreshed"])
async def memory_verify_sweep(engine: Engine, run: Run) -> None:
    """Resets the decay of the memories that memory_trace_feedback named as used."""
    await refresh_used(run)
