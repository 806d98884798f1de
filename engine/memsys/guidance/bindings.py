"""What a trigger waits for and what it then offers. This is kept in its memory's metadata."""

from typing import Annotated, Literal, Self

import regex
from pydantic import AfterValidator, Field, model_validator

from memsys.model import fields as f
from memsys.model.arguments import Arguments
from memsys.text.cleaning import unicode_form
from memsys.text.terms import UNSPACED

PROMPT_EVENT = "UserPromptSubmit"
TOOL_EVENTS = ("PreToolUse", "PostToolUse", "PostToolUseFailure")

HookEvent = Literal[
    "SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"
]
"""Those at which Claude Code lets a hook show the model something."""
Action = Literal["load", "ask", "workflow", "command"]

_OFFERS = {
    "load": "load memory {memory_id}",
    "ask": "ask the user: {text}",
    "workflow": "suggest starting the workflow {text}",
    "command": "suggest this command, which memsys does not run: {text}",
}
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}_]--[{UNSPACED}]]"
# Between two letters, beside what joins two into one word or number, or before an accent.
_INSIDE_A_WORD = (
    rf"(?<={_LETTER})-?{_LETTER}|(?<={_LETTER}[-']){_LETTER}|(?<=\d)\.\d|(?<=\d\.)\d|\p{{Mn}}"
)


def folded(text: str) -> str:
    """Without differences of case, width, spacing or the way an accent is encoded."""
    plain = unicode_form("NFC", unicode_form("NFKD", text).casefold())
    return " ".join(plain.replace("’", "'").split())


def has_phrase(folded_text: str, phrase: str) -> bool:
    """Whether it is there whole. In a script without spaces, any place can end a word."""
    if (wanted := folded(phrase)) not in folded_text:
        return False
    whole = f"(?!{_INSIDE_A_WORD}){regex.escape(wanted)}(?!{_INSIDE_A_WORD})"
    return regex.search(whole, folded_text, regex.V1) is not None


def _visible(phrase: str) -> str:
    if not regex.search(r"[\p{L}\p{N}\p{S}\p{P}]", phrase):
        raise ValueError("has nothing to match. Give some words")
    return phrase


Phrases = Annotated[
    list[Annotated[f.Label, AfterValidator(_visible)]], Field(max_length=32), f.AsList, f.Distinct
]


class Binding(Arguments):
    phrases: Phrases = []
    event: HookEvent | None = None
    tool: f.Label | None = None
    action: Action
    text: f.Source | None = None
    memory_id: f.Id | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not (self.phrases or self.event):
            raise ValueError("phrases: is missing. Give phrases or an event")
        if self.tool and self.event not in TOOL_EVENTS:
            raise ValueError(f"tool: needs an event of a tool. Use {', '.join(TOOL_EVENTS)}")
        if self.action == "load" and not self.memory_id:
            raise ValueError("memory_id: is missing. load needs the memory to load")
        if self.action == "load" and self.text:
            raise ValueError("text: is not used by load. Leave it out, or choose another action")
        if self.action != "load" and not self.text:
            raise ValueError(f"text: is missing. {self.action} needs it")
        return self

    def fires(self, folded_text: str, event: str, tool: str | None) -> bool:
        """Every condition that it has must hold. Without an event it waits for a prompt."""
        return (
            (self.event or PROMPT_EVENT) == event
            and (not self.tool or _is_called(tool or "", self.tool))
            and (not self.phrases or any(has_phrase(folded_text, p) for p in self.phrases))
        )

    def sentence(self) -> str:
        """The offer comes first, so that a long list of phrases is what gets cut."""
        offer = _OFFERS[self.action].format(text=self.text, memory_id=self.memory_id)
        occasion = [
            f"at {self.event}" if self.event else "in a prompt",
            f"of {self.tool}" if self.tool else "",
            "with " + " or ".join(f'"{p}"' for p in self.phrases) if self.phrases else "",
        ]
        return f"Trigger: {offer} ({' '.join(filter(None, occasion))})"


def _is_called(tool: str, name: str) -> bool:
    """An MCP tool also answers to its name without the server's."""
    return name.casefold() in (tool.casefold(), tool.casefold().rpartition("__")[2])
