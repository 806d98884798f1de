"""Puts any model's cosines on one scale: standard deviations above those of unrelated texts."""

import asyncio
from typing import NamedTuple

import numpy as np

from memsys.embedding.embedder import EmbedderError, Vectors
from memsys.indexing.hnsw import Space
from memsys.indexing.models import Model

MEASURE_SECONDS = 30.0
MIN_SPREAD = 0.005

# A request, and a note on the same subject. Each request is unrelated to all the other notes.
_PAIRS = (
    ("upgrade the logging library", "The logger is held at version 2, as 3 drops syslog support."),
    ("why is the build so slow?", "Compiling takes long because link-time optimisation is on."),
    ("add a column to the users table", "Schema changes to users need a reviewed migration."),
    ("fix the failing date test", "The calendar tests break in leap years; pin the date."),
    ("make the sidebar narrower", "The side panel's width is set in layout.css, in rem."),
    ("connection refused on startup", "The server must start after the broker, or it cannot dial."),
    ("publish a new version", "To release, tag the commit and upload the package."),
    ("where are passwords checked?", "Credentials are verified in the login middleware."),
    ("refactor the parser", "We decided to keep the hand-written parser, for its error messages."),
    ("document this function", "Public functions get a one-line docstring, in the imperative."),
    ("the upload times out", "Large files are sent in parts of 8 MB to avoid a timeout."),
    ("merge my branch", "Branches are rebased onto main, with no merge commits."),
    ("ValueError: invalid literal for int()", "Blank cells raised ValueError in the CSV reader."),
    ("reduce the memory usage", "The image decoder leaked buffers until we closed each frame."),
    ("how do I run it in a container?", "Start the Docker image with the data folder mounted."),
    ("change the retry count", "Failed requests are tried three times, a second apart."),
)


class Yardstick(NamedTuple):
    usual: float
    spread: float

    def closeness(self, cosine: float) -> float:
        return (cosine - self.usual) / self.spread


class Yardsticks:
    """Measures each model once, when it is first needed."""

    def __init__(self) -> None:
        self._measured: dict[Space, asyncio.Task[Yardstick | None]] = {}

    async def of(self, model: Model, space: Space) -> Yardstick | None:
        """None while the model fails. A caller that gives up does not stop the measuring."""
        task = self._measured.get(space)
        if task is None or (
            task.done() and (task.cancelled() or task.exception() or not task.result())
        ):
            task = self._measured[space] = asyncio.create_task(_measure(model, space))
        return await asyncio.shield(task)


async def _measure(model: Model, space: Space) -> Yardstick | None:
    requests, notes = map(list, zip(*_PAIRS, strict=True))
    try:
        asked: Vectors = await model.embed(requests, space, "query", MEASURE_SECONDS, False)
        noted: Vectors = await model.embed(notes, space, "document", MEASURE_SECONDS, False)
    except EmbedderError:
        return None
    unrelated = np.einsum("ik,jk->ij", asked, noted)[~np.eye(len(_PAIRS), dtype=bool)]
    return Yardstick(float(unrelated.mean()), max(float(unrelated.std()), MIN_SPREAD))
