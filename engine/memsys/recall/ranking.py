"""Scores candidates exactly. A score is a plain sum of signals, which `explain` shows."""

from dataclasses import dataclass, field
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from memsys.embedding.embedder import Vectors
from memsys.indexing.analysis import COUNT_TYPE, KEY_TYPE
from memsys.indexing.lexical import saturation
from memsys.indexing.pgvector import decode_all
from memsys.recall.keywords import CORRECTION_WEIGHT, Keywords
from memsys.recall.priors import priors
from memsys.storage.database import Row
from memsys.storage.selection import Selection
from memsys.text.dates import Period

LEXICAL_WEIGHT = 0.6
EXACT_WEIGHT = 1.0
DATE_WEIGHT = 0.4
STALE_PENALTY = 0.15
"""More than all priors together, and far less than a good match leads a poor one by."""
COVERAGE_FOR_FULL_WEIGHT = 0.5
"""When even the best text has less of the question's words than this, words count for less."""
NEIGHBOUR_WEIGHTS = {-1: 0.5, 1: 0.3, -2: 0.3, 2: 0.3}
# Notes of one session are often unrelated, unlike the turns of a conversation. So a note gets a
# limited amount from its neighbours, and all of that only if it is somewhat on topic itself.
MAX_FROM_NEIGHBOURS_OF_A_NOTE = 0.35
ON_TOPIC_COSINE = 0.25

Column = NDArray[np.float64]

_WEIGHTS = np.array(list(NEIGHBOUR_WEIGHTS.values()))


@dataclass(slots=True)
class Scored:
    row: Row
    signals: dict[str, float]
    score: float
    keywords: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, np.bool_))
    """Which of the query's keywords its own text has."""
    outdated_by: UUID | None = None

    def order(self) -> tuple[float, int]:
        return -self.score, -self.row["key"]


def rank(
    rows: list[Row],
    selection: Selection,
    keywords: Keywords,
    vector: Vectors | None,
    periods: list[Period],
) -> list[Scored]:
    """The best chunk of each memory, best first."""
    if not rows:
        return []
    neighbours = _neighbours(rows)
    counts = _keyword_counts(rows, keywords)
    own_words, with_neighbours = _bm25(rows, selection, keywords, counts, neighbours)
    meaning, borrowed = _meaning(rows, vector, neighbours, with_neighbours)
    own_words = np.minimum(own_words, with_neighbours)
    context = LEXICAL_WEIGHT * (with_neighbours - own_words) + borrowed
    on_topic = np.clip(meaning / ON_TOPIC_COSINE, 0, 1) if vector is not None else 1
    notes_context = np.minimum(context, MAX_FROM_NEIGHBOURS_OF_A_NOTE) * on_topic
    is_turn = [row["kind"] == "conversation" for row in rows]
    exactness = np.array([keyword.exactness for keyword in keywords.known])
    signals = {
        "vector": meaning,
        "lexical": LEXICAL_WEIGHT * own_words,
        "neighbours": np.where(is_turn, context, notes_context),
        "exact": EXACT_WEIGHT * ((counts > 0) @ exactness) / max(exactness.sum(), 1.0),
        "date": DATE_WEIGHT * np.array([_occurred_in(row, periods) for row in rows]),
    }
    now = selection.filters.as_of or selection.now
    scored = []
    for row, values, has in zip(
        rows, np.stack(list(signals.values()), axis=1).tolist(), counts > 0, strict=True
    ):
        shares = dict(zip(signals, values, strict=True)) | priors(row, now)
        if row["is_stale"] and not selection.filters.is_of_the_past:
            shares["stale"] = -STALE_PENALTY
        scored.append(Scored(row, shares, sum(shares.values()), has))
    scored.sort(key=Scored.order)
    best: dict[int, Scored] = {}
    for each in scored:
        best.setdefault(each.row["key"], each)
    return list(best.values())


def _neighbours(rows: list[Row]) -> NDArray[np.intp]:
    """For each row, where its neighbours are among the rows; -1 for one that is not."""
    places = [(row["project_id"], row["session_id"], row["position"] or 0) for row in rows]
    at = {place: i for i, place in enumerate(places) if place[1] and not rows[i]["ordinal"]}
    return np.array(
        [
            [at.get((project, session, position + step), -1) for step in NEIGHBOUR_WEIGHTS]
            for project, session, position in places
        ]
    )


def _keyword_counts(rows: list[Row], keywords: Keywords) -> Column:
    terms = np.frombuffer(b"".join([row["term_keys"] for row in rows]), KEY_TYPE)
    amounts = np.frombuffer(b"".join([row["term_counts"] for row in rows]), COUNT_TYPE)
    owners = np.repeat(np.arange(len(rows)), [len(row["term_counts"]) for row in rows])
    counts = np.zeros((len(rows), len(keywords.known)))
    for column, keyword in enumerate(keywords.known):
        found = terms == keyword.key
        counts[owners[found], column] = amounts[found]
    return counts


def _bm25(
    rows: list[Row],
    selection: Selection,
    keywords: Keywords,
    counts: Column,
    neighbours: NDArray[np.intp],
) -> tuple[Column, Column]:
    """BM25 of each row's own words, and with its neighbours' words added; the best is about 1."""
    chunks = sum(project.chunk_count for project in selection.projects)
    usual_length = max(sum(project.term_count for project in selection.projects), 1) / max(
        chunks, 1
    )
    lengths = np.array([row["length"] for row in rows]) / usual_length
    shares = _WEIGHTS * (neighbours >= 0)
    joint_lengths = (lengths + (shares * lengths[neighbours]).sum(axis=1)) / (
        1 + shares.sum(axis=1)
    )
    joint_counts = counts + (shares[:, :, None] * counts[neighbours]).sum(axis=1)
    weights = np.array([keyword.weight for keyword in keywords.known])
    own = saturation(counts, joint_lengths[:, None])
    joint = saturation(joint_counts, joint_lengths[:, None])
    # Measured against what it would score if spelt right, a guessed word stays below a real one.
    undiscounted = weights / [CORRECTION_WEIGHT if k.is_correction else 1 for k in keywords.known]
    best = max((joint @ undiscounted).max(), COVERAGE_FOR_FULL_WEIGHT * keywords.full_weight, 1e-9)
    return own @ weights / best, joint @ weights / best


def _meaning(
    rows: list[Row], vector: Vectors | None, neighbours: NDArray[np.intp], words: Column
) -> tuple[Column, Column]:
    """Each row's cosine, and what it borrows from a neighbour that is closer to the question."""
    cosines = np.zeros(len(rows))
    if vector is None:
        return cosines, cosines
    is_embedded = np.array([row["embedding"] is not None for row in rows])
    if is_embedded.any():
        stored = decode_all([row["embedding"] for row in rows if row["embedding"]])
        cosines[is_embedded] = np.einsum("ij,j->i", stored, vector)
    # A chunk that still waits for its vector is placed by its words, not buried for the lack.
    cosines[~is_embedded] = words[~is_embedded] * max(cosines.max(), 0.0)
    leads = np.maximum(cosines[neighbours] - cosines[:, None], 0) * (neighbours >= 0)
    return cosines, (leads * _WEIGHTS).max(axis=1)


def _occurred_in(row: Row, periods: list[Period]) -> bool:
    return bool(periods) and any(start <= row["occurred_at"] < end for start, end in periods)
