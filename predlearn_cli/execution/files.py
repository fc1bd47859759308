"""Writing outputs whole or not at all, and never over an input."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from predlearn_cli.core.errors import UserError


def check_outputs(outputs: dict[str, Path | None], inputs: Iterable[Path]) -> None:
    """Before any work. `outputs` maps each option to its path."""
    read, written = [path for path in inputs if path.exists()], set()
    for option, path in outputs.items():
        if path is None:
            continue
        if str(path) == "-":
            raise UserError("'-' is no file.", "Name one; without --out, results go to standard output.", option)
        if path.is_dir() or not path.parent.is_dir():
            problem = f"{path} is a folder." if path.is_dir() else f"There is no folder {path.parent}."
            raise UserError(problem, "Name a file in a folder that exists.", option)
        if path.is_file() and any(map(path.samefile, read)):
            raise UserError(f"{path} is an input of this run, and would be replaced.", "Name another file.", option)
        if path.resolve() in written:
            raise UserError(f"{path} is named for two outputs.", "Name another file.", option)
        written.add(path.resolve())


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise UserError(f"It cannot be written: {error.strerror}.", "Name another place.", str(path)) from None
    finally:
        draft.unlink(missing_ok=True)
