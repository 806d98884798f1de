"""Memories that disagree with each other, or repeat each other."""
