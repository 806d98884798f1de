"""Takes a run back, newest change first. What was changed since is left, and named."""

from collections import Counter
from itertools import groupby
from uuid import UUID

from pydantic import BaseModel

from memsys.errors import Conflict, NotFound
from memsys.guidance.keeping import Keeper, Turn
from memsys.guidance.reverting import UNDONE, WAS_UNDONE
from memsys.model.access import ADMIN, Caller, Context
from memsys.runs.queue import Runs
from memsys.runs.reversals import reverse
from memsys.runs.run import ACTOR_PREFIX
from memsys.storage.database import Row

PAGE = 200
MAX_NAMED = 200

# A change and its undo cancel out. After a purge, the reversal finds no memory, and says so.
_IS_IN_FORCE = f"{{0}}.action NOT IN ('{UNDONE}', 'undo', 'purge') AND NOT {WAS_UNDONE}"

# Another job's bookkeeping is no obstacle, unless it set what this entry did.
_IS_BESIDE_IT = f"""coalesce(starts_with(later.actor, '{ACTOR_PREFIX}') AND (
    SELECT bool_and(name IN ('tier', 'lifecycle', 'refreshed_at', 'associated_revision',
        'unlinked_at') AND NOT coalesce(j.detail->'before' ? name, false))
    FROM jsonb_object_keys(later.detail->'before') name), false)"""


class Left(BaseModel):
    id: UUID
    """A memory, an edge or a proposal."""
    action: str
    reason: str


class Undone(BaseModel):
    run_id: UUID
    undone: dict[str, int]
    """By action."""
    left_count: int
    left: list[Left]
    """The first 200."""


class Undoer:
    def __init__(self, keeper: Keeper, runs: Runs) -> None:
        self._keeper = keeper
        self._runs = runs

    async def undo(self, caller: Caller, run_id: UUID) -> Undone:
        """Safe to repeat."""
        caller.require_full_admin("undo a run")
        if not (record := await self._runs.get(run_id)).is_over:
            raise Conflict(f"run_id: the run is {record.status}. Undo it once it has ended.")
        acting = Caller(caller.name, ADMIN.scopes)
        undone: Counter[str] = Counter()
        left: list[Left] = []
        before = 2**63 - 1
        while entries := await self._page(run_id, before):
            before = entries[-1]["id"]
            for project, its_entries in groupby(entries, lambda entry: entry["project"]):
                async with self._keeper.turn(Context(acting, project, run_id)) as turn:
                    for entry in await _still_in_force(turn, list(its_entries)):
                        if reason := await _take_back(turn, entry):
                            id, action = entry["subject"], entry["action"]
                            left.append(Left(id=id, action=action, reason=reason))
                        else:
                            undone[entry["action"]] += 1
        await self._keeper.database.execute(
            "UPDATE workflow_runs SET undone_at = coalesce(undone_at, $2) WHERE id = $1",
            run_id,
            self._keeper.clock(),
        )
        return Undone(run_id=run_id, undone=undone, left_count=len(left), left=left[:MAX_NAMED])

    async def _page(self, run_id: UUID, before: int) -> list[Row]:
        return await self._keeper.database.fetch(
            f"""SELECT id, (SELECT name FROM projects WHERE id = project_id) AS project
            FROM journal WHERE run_id = $1 AND id < $2
            ORDER BY run_id DESC, id DESC LIMIT {PAGE}""",
            run_id,
            before,
        )


async def _still_in_force(turn: Turn, entries: list[Row]) -> list[Row]:
    return await turn.change.connection.fetch(
        f"""SELECT j.id, j.at, j.actor, j.action, j.subject, j.detail, (
            SELECT later.actor || ' (' || later.action || ')'
            FROM (SELECT * FROM journal WHERE subject = j.subject OFFSET 0) later
            WHERE later.id > j.id AND later.run_id <> j.run_id AND {_IS_IN_FORCE.format("later")}
                AND NOT {_IS_BESIDE_IT}
            ORDER BY later.id DESC LIMIT 1) AS changed_by
        FROM journal j WHERE j.id = ANY($1) AND {_IS_IN_FORCE.format("j")} ORDER BY j.id DESC""",
        [entry["id"] for entry in entries],
    )


async def _take_back(turn: Turn, entry: Row) -> str | None:
    """Returns why it cannot."""
    if entry["changed_by"]:
        return f"changed since by {entry['changed_by']}"
    try:
        await reverse(turn, entry)
    except (Conflict, NotFound) as error:
        return str(error)
    turn.change.record(UNDONE, turn.project_id, entry["subject"], entry=entry["id"])
    return None
