"""Searches the sections of ingested documents, and says where each is from."""

from uuid import UUID

from pydantic import BaseModel

from memsys.model.access import Context
from memsys.model.documents import TAG
from memsys.model.memory import Hit
from memsys.model.requests import Recall
from memsys.recall.search import Searcher

DEFAULT_LIMIT = 5
MAX_WHOLE_BYTES = 8000


class Passage(BaseModel):
    id: UUID
    content: str
    project: str
    folder: str | None
    file: str | None
    heading: str | None
    """None for text above a file's first heading."""
    score: float
    truncated: bool = False


class Passages(BaseModel):
    results: list[Passage]
    degraded: list[str]
    note: str | None = None


async def search(
    searcher: Searcher,
    context: Context,
    query: str,
    limit: int = DEFAULT_LIMIT,
    max_bytes: int = MAX_WHOLE_BYTES,
    track_use: bool = True,
) -> Passages:
    request = Recall(query=query, limit=limit, kinds=["reference"], tags=[TAG], track_use=track_use)
    recalled = await searcher.recall(context, request, min(max_bytes, MAX_WHOLE_BYTES))
    results = [_passage(hit) for hit in recalled.results]
    note = None if results else "no evidence. Add a folder to this project with memsys ingest DIR."
    return Passages(results=results, degraded=recalled.degraded, note=note)


def _passage(hit: Hit) -> Passage:
    # Any writer may use the tag, with any metadata.
    place = {name: value for name, value in hit.metadata.items() if isinstance(value, str)}
    return Passage(
        id=hit.id,
        content=hit.content,
        project=hit.project,
        folder=place.get("folder"),
        file=place.get("file", hit.source),
        heading=place.get("heading"),
        score=hit.score,
        truncated=hit.truncated,
    )
