"""A data file's bytes: from a path or standard input, compressed or not, within the size limits."""

import gzip
import hashlib
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from predlearn_cli.core.arrays import MAX_CELLS
from predlearn_cli.core.errors import UserError

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 100_000
CHUNK = 1 << 20
STANDARD_INPUT = "-"


def encoding_of(sample: bytes) -> str:
    import chardet

    candidates = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(sample, include_encodings=candidates, max_bytes=len(sample) + 1)["encoding"] or "utf-8"


@dataclass(frozen=True)
class Survey:
    """What one pass over the content finds."""

    size: int
    lines: int
    longest_line: int  # to within a chunk
    sample: bytes  # the first chunk that is not plain ASCII, else the first
    sha256: str
    sha256_lf: str  # without carriage returns, which git adds or removes on checkout


@dataclass(frozen=True)
class Source:
    path: str

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else Path(self.path).name

    def open(self) -> BinaryIO:
        """The content, decompressed."""
        with self._open_stored() as stored:
            compressed = stored.read(2) == b"\x1f\x8b"
        if not compressed:
            return self._open_stored()
        return cast(BinaryIO, gzip.open(self._open_stored() if self._piped else self.path))

    @cached_property
    def survey(self) -> Survey:
        digest, without_returns = hashlib.sha256(), None
        size = lines = unbroken = longest = 0
        sample, plain = b"", True
        for chunk in self._chunks():
            size += len(chunk)
            refuse_large(self.name, size)
            returns = b"\r" in chunk
            if returns and without_returns is None:
                without_returns = digest.copy()
            if without_returns:
                without_returns.update(chunk.replace(b"\r", b""))
            digest.update(chunk)
            breaks = max(int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == end)) for end in b"\n\r"[: 1 + returns])
            lines, unbroken = lines + breaks, 0 if breaks else unbroken + len(chunk)
            longest = max(longest, unbroken)
            if plain and (not (plain := chunk.isascii()) or not sample):
                sample = chunk
        return Survey(size, lines, longest, sample, digest.hexdigest(), (without_returns or digest).hexdigest())

    def _chunks(self) -> Iterator[bytes]:
        if not self._piped:
            refuse_large(self.name, Path(self.path).stat().st_size)
        try:
            with self.open() as file:
                yield from iter(lambda: file.read(CHUNK), b"")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"The compressed file is damaged ({error}).", "Get a whole copy.", self.name) from None

    @property
    def _piped(self) -> bool:
        return self.path == STANDARD_INPUT or not Path(self.path).is_file()

    def _open_stored(self) -> BinaryIO:
        return io.BytesIO(_drain(self.path)) if self._piped else Path(self.path).open("rb")


@cache
def _drain(path: str) -> bytes:
    """A pipe can be read only once."""
    with sys.stdin.buffer if path == STANDARD_INPUT else Path(path).open("rb") as pipe:
        content = bytearray()
        while chunk := pipe.read(CHUNK):
            content += chunk
            refuse_large(path, len(content))
        return bytes(content)


def refuse_large(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"The content is over the limit of {MAX_BYTES / 1e9:g} GB.", "Use fewer rows or columns.", name)


def refuse_large_archive(file: BinaryIO, name: str) -> None:
    """A zip reader never yields more than the sizes in the directory, so those can be trusted."""
    refuse_large(name, sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
    file.seek(0)


def refuse_large_table(name: str, rows: int, columns: int, most: int = MAX_CELLS) -> None:
    if columns > MAX_COLUMNS or rows * columns > most:
        raise UserError(
            f"{rows:,} rows of {columns:,} columns are over the limits of {most:,} cells and {MAX_COLUMNS:,} columns.",
            "Use fewer rows or columns.",
            name,
        )
