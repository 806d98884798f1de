"""Finds the memories that are worth showing unasked: often none."""

from collections.abc import Callable, Sequence

from memsys.model.access import Context
from memsys.model.fields import Kind
from memsys.model.memory import Hit
from memsys.model.requests import Recall
from memsys.recall.search import Searcher
from memsys.text.terms import query_terms

MAX_TEXT_CHARACTERS = 4000
MIN_SCORE = 0.85
MIN_SCORE_BY_WORDS = 0.5
NEAR_THE_BEST = 0.2


class Relevance:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    async def find(
        self,
        context: Context,
        text: str,
        *,
        limit: int = 3,
        kinds: Sequence[Kind] = (),
        skip: Callable[[Hit], bool] | None = None,
        as_search: bool = False,
    ) -> list[Hit]:
        """Best first. `as_search`: the text is a search's words, a command or a path."""
        text = text[:MAX_TEXT_CHARACTERS]
        if not any(query_terms(text)):
            return []
        request = Recall(query=text, kinds=list(kinds), explain=True, track_use=False)
        recalled = await self._searcher.recall(context, request)
        by_words = as_search or "embedder" in recalled.degraded
        signals = ("lexical", "exact", *(() if by_words else ("vector",)))
        scored = [
            (sum((hit.explain or {})[name] for name in signals), hit)
            for hit in recalled.results
            if hit.sensitivity != "restricted" and not hit.outdated_by
        ]
        best = max((score for score, _ in scored), default=0.0)
        floor = max(MIN_SCORE_BY_WORDS if by_words else MIN_SCORE, best - NEAR_THE_BEST)
        return [hit for score, hit in scored if score >= floor and not (skip and skip(hit))][:limit]
