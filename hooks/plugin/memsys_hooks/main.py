"""The hook: reads Claude Code's JSON on standard input, and prints Claude Code's JSON."""

import sys


def main() -> None:
    sys.stdin.buffer.read()
