"""Archives what has outlived its TTL. Reads hide it from that moment, with or without this."""

from memsys.runs.changes import restate
from memsys.runs.pages import each_page
from memsys.runs.run import Run, Step
from memsys.storage.database import Row

_HAS_EXPIRED = "m.expires_at <= $1 AND m.forgotten_at IS NULL AND m.lifecycle <> 'archived'"


async def expire(run: Run) -> None:
    async def archive(step: Step, rows: list[Row]) -> None:
        keys = [row["key"] for row in rows]
        async with step.turn() as turn:
            ids = await restate(turn, "expire", keys, _HAS_EXPIRED, lifecycle="archived")
            step.count("expired", len(ids))

    await each_page(run, "expire", archive, _HAS_EXPIRED)


async def drop_lapsed_notes(run: Run) -> None:
    """Scratch notes, which nobody can read any more. So an undo does not bring them back."""

    async def drop(step: Step) -> None:
        lapsed = "FROM scratch_notes WHERE project_id = $1 AND expires_at <= $2"
        if not await run.database.fetch(f"SELECT {lapsed} LIMIT 1", step.project.id, run.now):
            return
        async with step.turn() as turn:
            notes = await turn.change.connection.fetch(
                f"DELETE {lapsed} RETURNING key", step.project.id, run.now
            )
            run.output["lapsed_notes"] = run.output.get("lapsed_notes", 0) + len(notes)

    await run.each_project("notes", drop)
