"""What runs beside Claude Code. It needs only the standard library.

The user waits for a hook, and importing `json`, `re` or `typing` takes longer than all its work.
So the modules that every event needs import such things only where a rare case calls for them.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict
