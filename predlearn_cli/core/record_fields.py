"""How a result's fields appear in its JSON record.

Each appears under its own name, with these exceptions: one that is None, where None is its default, is left out;
and so are those declared `hidden`, `inline` or `renamed`.
"""

from dataclasses import field
from typing import Any


def hidden(**more: Any) -> Any:
    """Not in the record."""
    return field(repr=False, **more)


def inline(**more: Any) -> Any:
    """Its own entries stand in its place."""
    return field(metadata={"inline": True}, **more)


def renamed(key: str, **more: Any) -> Any:
    return field(metadata={"key": key}, **more)
