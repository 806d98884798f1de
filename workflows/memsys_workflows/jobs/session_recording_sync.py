from memsys.engine import Engine
from memsys.lifecycle.consolidation.recordings import archive_sessions
from memsys.runs.run import Run
from memsys_workflows.declaring import workflow


@workflow("session-recording-sync", schedule="0 6 * * *", counts=["sessions", "chilled"])
async def session_recording_sync(engine: Engine, run: Run) -> None:
    """Archives the transcripts of finished sessions, and moves their turns to the cold tier."""
    await archive_sessions(run)
