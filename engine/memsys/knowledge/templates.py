"""A procedure's steps as the text of a memory, and the variables in them."""

import re
from collections.abc import Mapping, Sequence

_INDENT = "   "
_NUMBER = re.compile(r"^\d{1,4}[.)] ", re.MULTILINE)
_NAME = r"[^\W\d][\w-]*"
_VARIABLE = re.compile(rf"(?<!\$)\{{\{{ *({_NAME}) *\}}\}}")
# Shell and awk have braces too, so {name} and ${name} are variables only if given a value.
_PLACE = re.compile(rf"{_VARIABLE.pattern}|(?<![{{$])\$?\{{({_NAME})\}}")


def spell_out(name: str, description: str | None, steps: Sequence[str]) -> str:
    opening = " ".join(f"Procedure: {name}{f' - {description}' if description else ''}".split())
    indented = (step.strip().replace("\n", f"\n{_INDENT}") for step in steps)
    return "\n".join([opening, *(f"{n}. {step}" for n, step in enumerate(indented, start=1))])


def read_steps(content: str) -> tuple[str, list[str]]:
    """The opening and the steps. Text with no numbered lines is one step."""
    opening, *steps = _NUMBER.split(content)
    if not steps:
        return "", [content.strip()]
    return opening.strip(), [step.strip().replace(f"\n{_INDENT}", "\n") for step in steps]


def variables_of(steps: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for step in steps for name in _VARIABLE.findall(step)))


def fill(steps: Sequence[str], values: Mapping[str, str]) -> tuple[list[str], set[str]]:
    """The steps, and the names that were used. A value is never read as a template."""
    used = set()

    def value(place: re.Match[str]) -> str:
        if (name := place[1] or place[2]) not in values:
            return place[0]
        used.add(name)
        return values[name]

    return [_PLACE.sub(value, step) for step in steps], used
