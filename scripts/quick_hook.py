"""Replaces the `memsys-hook` that pip wrote by one that starts in half the time.

pip's loads `site` and `re`. It stays where a `#!` line cannot hold the interpreter's path.
"""

import sys
from pathlib import Path

LONGEST_SHEBANG = 127


def launcher(python: str) -> str:
    plugin = Path(__file__).resolve().parents[1] / "hooks/plugin"
    return (
        f"#!{python} -IS\nimport sys\n\nsys.path.insert(0, {str(plugin)!r})\n"
        "from memsys_hooks.main import main\n\nmain()\n"
    )


if __name__ == "__main__":
    text = launcher(sys.executable)
    if " " not in sys.executable and len(text.encode().partition(b"\n")[0]) <= LONGEST_SHEBANG:
        draft = Path(sys.executable).with_name(".memsys-hook")
        draft.write_text(text, encoding="utf-8")
        draft.chmod(0o755)
        draft.replace(draft.with_name("memsys-hook"))
