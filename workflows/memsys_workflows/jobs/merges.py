from pydantic import Field

from memsys.engine import Engine
from memsys.indexing.resemblance import SIMILAR_COSINE
from memsys.lifecycle.pairs.clusters import propose_merges
from memsys.lifecycle.pairs.repeats import merge_repeats
from memsys.runs.run import Run
from memsys_workflows.declaring import Input, workflow


class Likeness(Input):
    min_cosine: float = Field(SIMILAR_COSINE, ge=0, le=1)
    """How close the vectors of a cluster must be."""


@workflow(
    "organize-clusters", schedule="30 2 * * 0", counts=["proposed", "withdrawn"], takes=Likeness
)
async def organize_clusters(engine: Engine, run: Run, given: Likeness) -> None:
    """Proposes merging the memories that say the same in other words."""
    await propose_merges(run, engine.models.serving.space, given.min_cosine)


@workflow("memory-compaction", counts=["merged", "proposed", "withdrawn"], takes=Likeness)
async def memory_compaction(engine: Engine, run: Run, given: Likeness) -> None:
    """Merges exact repeats, and proposes merging the memories that say the same in other words."""
    await merge_repeats(run)
    await propose_merges(run, engine.models.serving.space, given.min_cosine)
