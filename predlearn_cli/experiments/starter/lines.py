"""The lines of a commented config, and their text."""

import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

WIDTH = 100
REMARK_COLUMN = 34  # the furthest that remarks are moved right, to stand in line


@dataclass(frozen=True)
class Line:
    key: str  # after a "- ", for an item of a list
    value: Any
    remark: str = ""
    is_offer: bool = False  # commented out, for the user to take up
    note: str = ""  # for the terminal: a decision that must not go unnoticed


def offer(key: str, value: Any, remark: str) -> Line:
    return Line(key, value, remark, is_offer=True)


def block(lines: Sequence[Line], indent: str = "") -> list[str]:
    """With the remarks in one column; or above their lines, where they would not fit beside them."""
    settings = [f"{indent}{'# ' if line.is_offer else ''}{line.key}: {flow(line.value)}" for line in lines]
    widths = [len(setting) for setting, line in zip(settings, lines, strict=True) if line.remark]
    column = max((width for width in widths if width <= REMARK_COLUMN), default=0)
    text = []
    for setting, line in zip(settings, lines, strict=True):
        beside = f"{setting:{column}}  # {' '.join(line.remark.split())}"  # a name may hold a line break
        if not line.remark:
            text.append(setting)
        elif len(beside) <= WIDTH:
            text.append(beside)
        else:
            text += [*remark(line.remark, indent), setting]
    return text


def remark(text: str, indent: str) -> list[str]:
    """On lines of its own."""
    return textwrap.wrap(text, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def flow(value: Any) -> str:
    """As YAML on one line."""
    if isinstance(value, list):
        return f"[{', '.join(map(flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(each)}" for key, each in value.items()) + "}"
    bare = isinstance(value, str) and re.fullmatch(r"(-\d|[\w./])[\w./ ()-]*(?<! )", value) and value != "null"
    return value if bare else json.dumps(value, ensure_ascii=False)
