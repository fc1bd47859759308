"""Frozen values as .npz files: arrays as members, everything else in a JSON header. Never a pickle.

Only classes marked `@stored` are rebuilt, so a file cannot run code. Their tags and field names
are the file format: renaming one needs a new format version and a migration.
"""

import dataclasses
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from typing import Any, BinaryIO, TypeVar

import numpy as np

T = TypeVar("T")
_CLASSES: dict[str, type] = {}
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RuntimeError,
    MemoryError,
)
"""What unpacking a damaged file may raise."""


def stored(tag: str) -> Callable[[type[T]], type[T]]:
    def register(cls: type[T]) -> type[T]:
        _CLASSES[tag] = cls
        return cls

    return register


def pack(value: Any, **header: Any) -> bytes:
    tags = {cls: tag for tag, cls in _CLASSES.items()}
    arrays: dict[str, Any] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            arrays[name := f"array{len(arrays)}"] = item
            return {"array": name}
        if dataclasses.is_dataclass(item):
            fields = {field.name: encode(getattr(item, field.name)) for field in dataclasses.fields(item)}
            return {"class": tags[type(item)], "fields": fields}
        if isinstance(item, dict):
            return {"items": [[encode(key), encode(entry)] for key, entry in item.items()]}
        if isinstance(item, tuple | list):
            return [encode(entry) for entry in item]
        return item.item() if isinstance(item, np.generic) else item

    text = json.dumps({**header, "value": encode(value)})
    buffer = io.BytesIO()
    np.savez(buffer, header=np.frombuffer(text.encode(), np.uint8), **arrays)
    return buffer.getvalue()


def unpack(file: BinaryIO, check: Callable[[dict[str, Any]], None]) -> Any:
    """The packed value. `check` sees the header first, and raises if it is not the one wanted."""

    def decode(item: Any) -> Any:
        if isinstance(item, list):
            return tuple(decode(entry) for entry in item)
        if not isinstance(item, dict):
            return item
        if "array" in item:
            return arrays[item["array"]]
        if "items" in item:
            return {decode(key): decode(entry) for key, entry in item["items"]}
        return _CLASSES[item["class"]](**{name: decode(entry) for name, entry in item["fields"].items()})

    with np.load(file, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].tobytes())
        check(header)
        return decode(header["value"])
