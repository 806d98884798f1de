"""Memories and edges made of other memories, and of events."""
