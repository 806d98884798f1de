from memsys.checks.lures import LureCheck
from memsys.engine import Engine
from memsys.errors import MemsysError
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("drm-canary", schedule="0 3 * * 1", counts=["lured", "missed", "failed_checks"])
async def drm_canary(engine: Engine, run: Run) -> None:
    """Recalls scratch memories among look-alike lures, and checks each index. A broken one fails
    the run."""
    check = LureCheck(engine.keeper, engine.searcher, engine.inspector, engine.indexes)
    report, answers = await check.run()
    run.output |= report.model_dump(mode="json", exclude={"kind", "started_at"})
    run.counts["lured"], run.counts["missed"] = answers.lured, answers.missed
    run.counts["failed_checks"] = sum(not each.ok for each in report.checks)
    if not report.passed:
        await run.save()  # a failed run keeps only what was saved
        raise MemsysError(f"{report.reason}: {report.message}")
