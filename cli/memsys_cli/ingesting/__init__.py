"""The parts of `memsys ingest`."""
