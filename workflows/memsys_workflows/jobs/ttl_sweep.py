from memsys.engine import Engine
from memsys.lifecycle.expiry import drop_lapsed_notes, expire
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("ttl-sweep", schedule="0 3 * * *", time_zone="UTC", counts=["expired"])
async def ttl_sweep(engine: Engine, run: Run) -> None:
    """Archives the memories whose TTL has passed, and deletes lapsed scratch notes."""
    await expire(run)
    await drop_lapsed_notes(run)
