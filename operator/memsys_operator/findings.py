"""What the operator has to tell a person."""

from dataclasses import dataclass
from typing import Literal

Verdict = tuple[Literal["True", "False", "Unknown"], str, str]
"""A condition's status, reason and message."""


@dataclass(frozen=True)
class Finding:
    reason: str
    message: str
    fault: bool = True
    """False while it is an ordinary step of starting up that should pass by itself."""
    essential: bool = True
    """False if it cannot be the reason why the system does not store and recall."""
    progress: str = ""
    """For work that takes a while, how far it has come, in a few words."""
    subject: str = ""
    """The model or the workflow that it is about, if any."""


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    is_warning: bool = False
