"""Starts the hook. Any Python can read this file, and the rest is cached as bytecode."""

import sys

OLDEST = (3, 11)

try:
    if sys.version_info >= OLDEST:
        sys.dont_write_bytecode = False
        sys.path.insert(0, __file__.rpartition("/")[0] or ".")
        from memsys_hooks.main import main

        main()
    elif '"SessionStart"' in sys.stdin.read():
        print('{"systemMessage": "memsys is off: its hook needs Python 3.11. Run memsys connect."}')
except BaseException:  # an exit code or a traceback would land in the user's conversation
    pass
