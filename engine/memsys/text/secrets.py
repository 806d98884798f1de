"""The redactor. It lives in the hook package, which must work with nothing else installed."""

from memsys_hooks.secrets import Redactor, redact

__all__ = ["Redactor", "redact"]
