"""Pictures as rows of pixels: IDX files, and folders with one sub-folder per class."""

import hashlib
import math
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from predlearn_cli.core.arrays import Floats
from predlearn_cli.core.errors import UserError, listing
from predlearn_cli.data.cells import Cells, Reading, Sheet, spell, tidy
from predlearn_cli.data.formats.source import Source, refuse_large_table

TARGET = "label"
_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_PICTURES = (".pgm", ".ppm", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def is_idx(start: bytes) -> bool:
    return len(start) >= 4 and start[:2] == b"\0\0" and start[2] in _IDX_TYPES and 1 <= start[3] <= 4


def labels_beside(path: str) -> Path | None:
    name = Path(path).name.replace("images", "labels").replace("idx3", "idx1").removesuffix(".gz")
    candidates = (Path(path).with_name(name + suffix) for suffix in ("", ".gz"))
    return next((file for file in candidates if "images" in Path(path).name and "idx" in name and file.is_file()), None)


def read_idx(source: Source, reading: Reading) -> Sheet:
    images = _idx_array(source)
    if (beside := labels_beside(source.path)) is None:
        return Sheet(_pixels(images), notes=["found no labels file beside the images"], shape=images.shape[1:])
    labels = _idx_array(Source(str(beside)))
    if labels.shape != (len(images),):
        raise UserError(
            f"There are {len(labels):,} labels for {len(images):,} images.", "Use the matching file.", beside.name
        )
    return Sheet(
        [*_pixels(images), Cells.of_labels(TARGET, map(spell, labels.tolist()))], target=TARGET, shape=images.shape[1:]
    )


def picture_files(folder: Path) -> list[Path]:
    """Those in the sub-folders; or, for prediction, in the folder itself."""
    for pattern in ("*/*", "*"):
        files = [file for file in sorted(folder.glob(pattern)) if file.suffix.casefold() in _PICTURES]
        if files := [file for file in files if not any(part[0] in "._" for part in file.relative_to(folder).parts)]:
            return files
    return []


def read_pictures(folder: Path) -> tuple[Sheet, str]:
    """The sheet, and a hash of the files' names and content."""
    from PIL import Image

    if not (files := picture_files(folder)):
        raise UserError(
            "This is a folder, and holds no pictures, such as PGM, PNG or JPEG.",
            "Name a data file, or a folder with one sub-folder of pictures per class.",
            folder.name,
        )
    names, digest = [file.relative_to(folder).as_posix() for file in files], hashlib.sha256()
    pictures: list[Floats] = []
    for file, name in zip(files, names, strict=True):
        try:
            with Image.open(file, formats=["PPM", "PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP"]) as picture:
                grey = Image.getmodebase(picture.mode) == "L" and picture.mode != "P"
                refuse_large_table(folder.name, len(files), math.prod(picture.size) * (1 if grey else 3))
                if pictures and picture.size != pictures[0].shape[1::-1]:
                    raise UserError(
                        "This picture is {} × {}, but {} is {} × {}.".format(
                            *picture.size, names[0], *pictures[0].shape[1::-1]
                        ),
                        "Make them one size, or move it out.",
                        name,
                    )
                deep = picture.mode[0] in "IF"
                pictures.append(np.atleast_3d(np.array(picture if deep else picture.convert("L" if grey else "RGB"))))
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise UserError(f"The picture cannot be read ({error}).", "Replace it, or move it out.", name) from None
        digest.update(name.encode(errors="replace") + file.read_bytes())
    stack = np.array(np.broadcast_arrays(*pictures))  # grey among colour repeats in each channel
    stack = stack[..., 0] if stack.shape[-1] == 1 else stack
    columns = [replace(Cells.of_labels("file", names, "string"), unnamed=True, is_index=True), *_pixels(stack)]
    if "/" not in names[0]:
        return Sheet(columns, shape=stack.shape[1:]), digest.hexdigest()
    classes = Cells.of_labels(TARGET, (tidy(file.parent.name) for file in files))
    empty = sorted({each.name for each in folder.glob("[!._]*") if each.is_dir()} - set(classes.spellings or ()))
    notes = [f"found no pictures in {listing(empty)}"] if empty else []
    return Sheet([*columns, classes], notes=notes, target=TARGET, shape=stack.shape[1:]), digest.hexdigest()


def _pixels(images: Floats) -> list[Cells]:
    """Named by row and column (and channel), from 1."""
    columns = np.ascontiguousarray(images.reshape(len(images), math.prod(images.shape[1:])).T)
    names = ("_".join(["pixel", *(str(i + 1) for i in place)]) for place in np.ndindex(images.shape[1:]))
    return [Cells(name, column) for name, column in zip(names, columns, strict=True)]


def _idx_array(source: Source) -> Floats:
    size = source.survey.size
    with source.open() as file:
        start = file.read(4)
        if is_idx(start) and size >= 4 + 4 * start[3]:
            shape, dtype = struct.unpack(f">{start[3]}I", file.read(4 * start[3])), np.dtype(_IDX_TYPES[start[2]])
            if size == 4 + 4 * len(shape) + math.prod(shape) * dtype.itemsize:
                refuse_large_table(source.name, shape[0], math.prod(shape[1:]))
                return np.frombuffer(file.read(), dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
    raise UserError("The IDX file is damaged: its size does not match its header.", "Get a whole copy.", source.name)
