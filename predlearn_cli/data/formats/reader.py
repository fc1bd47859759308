"""Any supported file, as a typed table."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from predlearn_cli.core.errors import UserError, suggest
from predlearn_cli.core.threads import share
from predlearn_cli.data.cells import Reading
from predlearn_cli.data.formats.arff import read_arff
from predlearn_cli.data.formats.arrays import read_npz, read_parquet
from predlearn_cli.data.formats.delimited import LARGE_BYTES, read_delimited
from predlearn_cli.data.formats.images import is_idx, labels_beside, picture_files, read_idx, read_pictures
from predlearn_cli.data.formats.source import STANDARD_INPUT, Source
from predlearn_cli.data.formats.workbook import read_workbook
from predlearn_cli.data.table import Table

_BY_SUFFIX = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".arff": read_arff,
    ".npz": read_npz,
    ".parquet": read_parquet,
}
_OTHER_FORMATS = (
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"%PDF",
    b"\x89PNG",
    b"\x93NUMPY",
    b"BZh9",
    b"\xfd7zXZ",
    b"PAR1",
    b"\x80\x04",
    b"\x80\x05",
)


def read_table(path: str, reading: Reading, key: str = "dataset") -> Table:
    """`key` is where the path was given."""
    file = Path(path)
    if file.is_dir():
        sheet, digest = read_pictures(file)
        return Table.of(file.name, sheet, reading, {"sha256": digest})
    if path != STANDARD_INPUT and not file.exists():
        siblings = [other.name for other in file.parent.iterdir()] if file.parent.is_dir() else []
        nearest = suggest(file.name, siblings)
        remedy = nearest if nearest.startswith("Did") else "A path in a config is relative to the config file."
        raise UserError(f"There is no file {path}.", remedy, key)
    source = Source(path)
    if file.suffix.casefold() not in _BY_SUFFIX and file.is_file() and file.stat().st_size >= LARGE_BYTES:
        # Hashing a large file leaves the interpreter free to import what will parse it.
        steps: list[Callable[[], object]] = [lambda: source.survey, lambda: import_module("pandas")]
        share(lambda step: step(), steps)
    survey = source.survey
    with source.open() as content:
        start = content.read(8)
    read = _BY_SUFFIX.get(Path(file.name.casefold().removesuffix(".gz")).suffix, read_idx if is_idx(start) else None)
    if not start:
        raise UserError("The file is empty.", "Check the export that made it.", source.name)
    if read is None and start.startswith(_OTHER_FORMATS):
        raise UserError(
            "This is not delimited text, and its name does not end in .xlsx, .arff, .npz or .parquet.",
            "Save it in one of those formats or as CSV, or give it its proper ending.",
            source.name,
        )
    hashes = {"sha256": survey.sha256}
    if read in (None, read_arff) and survey.sha256_lf != survey.sha256:
        hashes["sha256_lf"] = survey.sha256_lf
    if read is read_idx and (labels := labels_beside(path)):
        hashes["labels_sha256"] = Source(str(labels)).survey.sha256
    return Table.of(source.name, (read or read_delimited)(source, reading), reading, hashes)


def files_behind(path: str) -> list[Path]:
    """Every file that reading `path` opens."""
    if Path(path).is_dir():
        return picture_files(Path(path))
    return [Path(path), *filter(None, [labels_beside(path)])]
