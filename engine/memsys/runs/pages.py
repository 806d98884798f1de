"""Takes a run through every memory, a page at a time."""

from collections.abc import Awaitable, Callable

from memsys.runs.run import Run, Step
from memsys.storage.database import Row

PAGE = 500

IS_CURRENT = """m.forgotten_at IS NULL AND m.valid_to IS NULL AND m.lifecycle <> 'archived'
    AND (m.expires_at IS NULL OR m.expires_at > $1)"""


async def each_page(
    run: Run,
    phase: str,
    work: Callable[[Step, list[Row]], Awaitable[None]],
    where: str = IS_CURRENT,
    columns: str = "m.key, m.id",
    size: int = PAGE,
) -> None:
    """`where` and `columns` are SQL on the memory `m`, with the run's time as $1.

    A page is cut before it is filtered, so no query takes longer in a larger project.
    """

    async def next_page(step: Step) -> None:
        rows = await run.database.fetch(
            f"""SELECT m.key AS page_key, {columns},
                $1::timestamptz IS NOT NULL AND m.sensitivity <= $4::text::sensitivity
                    AND ({where}) AS is_wanted
            FROM memories m WHERE m.project_id = $2 AND (m.project_id, m.key) > ($2, $3::bigint)
            ORDER BY m.project_id, m.key LIMIT {size}""",
            run.now,
            step.project.id,
            step.cursor or 0,
            run.caller.ceiling,
        )
        step.resume_at = rows[-1]["page_key"] if len(rows) == size else None
        if wanted := [row for row in rows if row["is_wanted"]]:
            await work(step, wanted)

    await run.each_project(phase, next_page)
