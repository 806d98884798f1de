"""What `memsys connect` finds, writes and proves, and how it is undone."""
