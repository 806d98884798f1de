"""Starts the MCP bridge. Any Python can read this file."""

import sys

OLDEST = (3, 11)

if sys.version_info < OLDEST:
    sys.exit("memsys needs Python 3.11 or newer. Run memsys connect, which names one.")
else:
    sys.path.insert(0, __file__.rpartition("/")[0] or ".")
    from memsys_hooks.bridge import main

    main()
