"""A data file's bytes: from a path or standard input, compressed or not, within the size limits."""

import gzip
import hashlib
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import MAX_CELLS

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 100_000
CHUNK = 1 << 20
STANDARD_INPUT = "-"


def encoding_of(sample: bytes) -> str:
    """UTF-8, UTF-16 or cp1252. A wider choice would misread many cp1252 files."""
    if sample.isascii() and b"\0" not in sample:  # spares most runs a tenth of a second
        return "utf-8"
    import chardet

    candidates = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
    return chardet.detect(sample, include_encodings=candidates, max_bytes=len(sample) + 1)["encoding"] or "utf-8"


def printable(path: str) -> str:
    """A path may hold bytes that are no text, and that no report could be written with."""
    return os.fsencode(path).decode(sys.getfilesystemencoding(), errors="replace")


@dataclass(frozen=True)
class Source:
    path: str
    member: str | None = None  # the file that is meant, if the path is a zip's

    @property
    def name(self) -> str:
        return "standard input" if self.path == STANDARD_INPUT else printable(Path(self.path).name)

    @property
    def ending(self) -> str:
        """Of the content's own name, such as .csv."""
        return Path((self.member or self.name).casefold().removesuffix(".gz")).suffix

    @cached_property
    def survey(self) -> "Survey":
        return Survey(self)

    @cached_property
    def is_compressed(self) -> bool:
        with self._open_stored() as stored:
            return stored.read(2) == b"\x1f\x8b"

    def open(self) -> BinaryIO:
        """The content, decompressed."""
        if not self.is_compressed:
            return self._open_stored()
        return cast(BinaryIO, gzip.open(self._open_stored() if self._is_piped or self.member else self.path))

    def chunks(self) -> Iterator[bytes]:
        try:
            with self.open() as file:
                yield from _within_limit(file, self.name)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"The compressed file is damaged ({error}).", "Get a whole copy.", self.name) from None

    @property
    def _is_piped(self) -> bool:
        return self.path == STANDARD_INPUT or not Path(self.path).is_file()

    @cached_property
    def _unzipped(self) -> bytes:
        """Held whole, as the readers go through it several times, and some jump about in it."""
        with open_zip(Source(self.path)) as archive:
            member = archive.getinfo(self.member or "")
            refuse_large(self.name, member.file_size)
            return archive.read(member.filename)

    def _open_stored(self) -> BinaryIO:
        if self.member:
            return io.BytesIO(self._unzipped)
        if self._is_piped:
            return io.BytesIO(_drain(sys.stdin.buffer if self.path == STANDARD_INPUT else self.path, self.name))
        refuse_large(self.name, Path(self.path).stat().st_size)
        return Path(self.path).open("rb")


class Survey:
    """Facts about the content, each found when first asked for: a binary format never pays for those of text."""

    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def size(self) -> int:
        if self._source.is_compressed:
            return sum(map(len, self._source.chunks()))
        with self._source.open() as file:
            return file.seek(0, os.SEEK_END)

    @cached_property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for chunk in self._source.chunks():
            digest.update(chunk)
        return digest.hexdigest()

    @cached_property
    def text_hashes(self) -> dict[str, str]:
        """`sha256`; and `sha256_lf` if there are carriage returns, without them, as git may add or remove them."""
        digests = {"sha256": hashlib.sha256()}
        for chunk in self._source.chunks():
            if "sha256_lf" not in digests and b"\r" in chunk:
                digests["sha256_lf"] = digests["sha256"].copy()
            if "sha256_lf" in digests:
                digests["sha256_lf"].update(chunk.replace(b"\r", b""))
            digests["sha256"].update(chunk)
        return {key: digest.hexdigest() for key, digest in digests.items()}

    @cached_property
    def lines(self) -> int:
        """No fewer than there are line ends, of any kind."""
        count = 0
        for chunk in self._source.chunks():
            codes = np.frombuffer(chunk, np.uint8)
            is_end = codes == ord("\n")
            if b"\r" in chunk:
                is_return = codes == ord("\r")
                is_return[:-1] &= ~is_end[1:]
                is_end |= is_return
            count += int(np.count_nonzero(is_end))
        return count

    @cached_property
    def encoding(self) -> str:
        """Judged by the first chunk that is not plain ASCII."""
        telling = (chunk for chunk in self._source.chunks() if not chunk.isascii() or b"\0" in chunk)
        return encoding_of(next(telling, b""))


@contextmanager
def open_zip(source: Source) -> Iterator[zipfile.ZipFile]:
    with source.open() as file:
        try:
            yield zipfile.ZipFile(file)
        # A password, or an unknown way of compressing, raises a RuntimeError.
        except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError) as error:
            problem = f"The zip cannot be read ({error})."
            raise UserError(problem, "Unzip it, or get a whole copy.", source.name) from None


def _within_limit(file: BinaryIO, name: str) -> Iterator[bytes]:
    size = 0
    while chunk := file.read(CHUNK):
        size += len(chunk)
        refuse_large(name, size)
        yield chunk


@lru_cache(maxsize=2)  # a training file and a test file
def _drain(pipe: BinaryIO | str, name: str) -> bytes:
    """A pipe can be read only once, and a command may need it again."""
    if not isinstance(pipe, str):
        return b"".join(_within_limit(pipe, name))
    with Path(pipe).open("rb") as file:
        return b"".join(_within_limit(file, name))


def forget_pipes() -> None:
    """Frees what was read from pipes, so that the next reading of one starts afresh."""
    _drain.cache_clear()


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


def refuse_repeated_names(names: Sequence[str], place: str, remedy: str = "Rename one.") -> None:
    first: dict[str, int] = {}
    for j, name in enumerate(names):
        if name and first.setdefault(name, j) != j:
            problem = f"The name '{name}' is given to both column {first[name] + 1} and column {j + 1}."
            raise UserError(problem, remedy, place)
