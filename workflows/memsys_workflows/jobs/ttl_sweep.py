from memsys.engine import Engine
from memsys.lifecycle.expiry import expire
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("ttl-sweep", schedule="0 3 * * *", time_zone="UTC", counts=["expired"])
async def ttl_sweep(engine: Engine, run: Run) -> None:
    """Archives the memories whose TTL has passed."""
    await expire(run)
