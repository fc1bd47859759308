"""Any supported file, as a typed table."""

import codecs
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from predlearn_cli.base.errors import UserError, listing, suggest
from predlearn_cli.data.cells import Reading, Sheet
from predlearn_cli.data.formats import json_rows, parquet
from predlearn_cli.data.formats.arff import read_arff
from predlearn_cli.data.formats.arrays import read_npz
from predlearn_cli.data.formats.delimited import read_delimited
from predlearn_cli.data.formats.images import is_idx, labels_beside, picture_files, read_idx, read_pictures
from predlearn_cli.data.formats.source import CHUNK, STANDARD_INPUT, Source, open_zip, printable
from predlearn_cli.data.table import Table
from predlearn_cli.runtime.threads import together

Reader = Callable[[Source, Reading], Sheet]


def _read_workbook(source: Source, reading: Reading) -> Sheet:
    from predlearn_cli.data.formats.workbook import read_workbook  # openpyxl is slow to import

    return read_workbook(source, reading)


_BY_SUFFIX: dict[str, Reader] = {
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".arff": read_arff,
    ".npz": read_npz,
    **dict.fromkeys(parquet.ENDINGS, parquet.read_parquet),
    **dict.fromkeys(json_rows.ENDINGS, json_rows.read_json),
}
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".data", ".dat", *_BY_SUFFIX)
_ABOUT_THE_DATA = re.compile(r"read_?me|licen[cs]e|citation", re.IGNORECASE)
# By how the content starts.
_OTHER_PROGRAMS = {
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "a Stata file",
    rb"\$FL[23]": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": "a SAS file",
    rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]": "an R data file",
    rb"\xd0\xcf\x11\xe0": "an old Excel workbook (.xls) or another Office file",
    rb"MATLAB \d\.\d MAT-file": "a MATLAB file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"\x89HDF": "an HDF5 file",
    rb"ARROW1\0": "a Feather file",
    rb"\x80[\x04\x05]": "a Python pickle",
}
_OTHER_BINARIES = (b"PK\x03\x04", b"%PDF", b"\x89PNG", b"\x93NUMPY", b"BZh9", b"\xfd7zXZ", b"PAR1")
_TAKEN_FOR_CP1252 = "took the text for cp1252, as it is not UTF-8; if letters look wrong, set `dataset.encoding`"


def read_table(path: str, reading: Reading, key: str = "dataset") -> Table:
    """The table in a file, a folder or standard input. `key` is where the path was given."""
    file = Path(path)
    if file.is_dir():
        parts = _parts_in(file)
        sheet, digest = parquet.read_parts(file, parts) if parts else read_pictures(file)
        return Table.of(printable(file.name), sheet, reading, {"sha256": digest})
    if path != STANDARD_INPUT and not file.exists():
        siblings = [printable(other.name) for other in file.parent.iterdir()] if file.parent.is_dir() else []
        nearest = suggest(file.name, siblings)
        remedy = nearest if nearest.startswith("Did") else "Check the path. In a config, it is relative to the config."
        raise UserError(f"There is no file {printable(path)}.", remedy, key)
    source = Source(path)
    if source.ending == ".zip":
        source = Source(path, _table_in_zip(source))
    is_large = source.survey.size > CHUNK  # which also refuses damaged compression, before any reader meets it
    read = _reader(source)
    is_text = read in (read_delimited, read_arff, json_rows.read_json)

    def fingerprint() -> dict[str, str]:
        return source.survey.text_hashes if is_text else {"sha256": source.survey.sha256}

    # Hashing leaves the interpreter free, so it goes on beside the reading.
    steps: list[Callable[[], Any]] = [partial(read, source, reading), fingerprint]
    sheet, hashes = together(*steps) if is_large else [step() for step in steps]
    if read is read_idx and (labels := labels_beside(path)):
        hashes["labels_sha256"] = Source(str(labels)).survey.sha256
    if is_text and not reading.encoding and codecs.lookup(source.survey.encoding).name == "cp1252":
        sheet.notes.append(_TAKEN_FOR_CP1252)
    if source.member:
        sheet.notes.insert(0, f"read {source.member} from the zip")
    return Table.of(source.name, sheet, reading, hashes)


def named_like_data(path: str) -> bool:
    is_compressed = Path(path).suffix.casefold() in (".gz", ".zip")
    return path == STANDARD_INPUT or is_compressed or Source(path).ending in _TABLE_ENDINGS


def _parts_in(folder: Path) -> list[Path]:
    """Its Parquet files; none if it is rather a folder of pictures, which may have a table about them."""
    parts = parquet.parquet_parts(folder)
    return parts if parts and len(parts) >= len(picture_files(folder)) else []


def _table_in_zip(source: Source) -> str:
    """Its only file, or its only one that is named like a table. What a file manager adds does not count."""
    with open_zip(source) as archive:
        names = [member.filename for member in archive.infolist() if not member.is_dir()]
    files = [name for name in names if not Path(name).name.startswith(".") and not name.startswith("__MACOSX/")]
    files = [name for name in files if not _ABOUT_THE_DATA.match(Path(name).name)] or files
    tables = [name for name in files if Source(source.path, name).ending in _TABLE_ENDINGS] or files
    if len(tables) != 1:
        problem = f"The zip holds several files: {listing(tables)}." if tables else "The zip is empty."
        raise UserError(problem, "Unzip it, and name the table or its folder.", source.name)
    return tables[0]


def _reader(source: Source) -> Reader:
    """Chosen by the name's ending, or else by how the content starts."""
    with source.open() as content:
        start = content.read(32)
    if not start:
        raise UserError("The file is empty.", "Check the export that made it.", source.name)
    if source.ending in _BY_SUFFIX:
        return _BY_SUFFIX[source.ending]
    if json_rows.START.match(start):
        return json_rows.read_json
    if is_idx(start):
        return read_idx
    for signature, kind in _OTHER_PROGRAMS.items():
        if re.match(signature, start):
            raise UserError(
                f"This is {kind}, which predlearn does not read.", "Export it as CSV, xlsx or Parquet.", source.name
            )
    if start.startswith(_OTHER_BINARIES):
        raise UserError(
            "This is not delimited text, and its name does not end in .xlsx, .arff, .npz, .parquet or .zip.",
            "Save it in one of those formats or as CSV, or give it its proper ending.",
            source.name,
        )
    return read_delimited


def files_behind(path: str) -> list[Path]:
    """Every file that reading `path` opens."""
    if Path(path).is_dir():
        return _parts_in(Path(path)) or picture_files(Path(path))
    return [Path(path), *filter(None, [labels_beside(path)])]
