from datetime import timedelta

from pydantic import Field

from memsys.engine import Engine
from memsys.lifecycle.consolidation.transcripts import read_unread
from memsys.runs.run import Run
from memsys_workflows.declaring import Input, workflow


class Patience(Input):
    idle_minutes: float = Field(5, ge=0, le=10_080)
    """How long a session that has not ended must have been silent."""


@workflow(
    "session-transcript-extraction",
    schedule="0 */4 * * *",
    counts=["read", "stored", "reinforced", "proposed"],
    takes=Patience,
)
async def session_transcript_extraction(engine: Engine, run: Run, given: Patience) -> None:
    """Makes memories of the messages that are still unread."""
    await read_unread(run, engine.observer, timedelta(minutes=given.idle_minutes))
