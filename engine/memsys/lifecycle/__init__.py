"""Importing this package registers its kinds of proposal, and the reversals of its actions."""

from memsys.lifecycle import event_reversals, idle_proposals, pair_proposals

__all__ = ["event_reversals", "idle_proposals", "pair_proposals"]
