"""LightGBM through its C interface.

Its Python package imports scikit-learn, pandas and SciPy, which takes longer than most small runs.
"""

import platform
import runpy
import weakref
from ctypes import byref, c_char_p, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from predlearn_cli.base.errors import UserError
from predlearn_cli.core.arrays import Floats

_FLOAT32, _FLOAT64 = 0, 1  # its codes for an array's type
_TEXT_BYTES = 1 << 27


@cache
def require_lightgbm() -> Any:
    """The shared library, found as its package would find it."""
    package = find_spec("lightgbm")
    if package is None or package.origin is None:
        raise UserError("boosting needs LightGBM, which is not installed.", "Run: pip install lightgbm")
    try:
        library = runpy.run_path(str(Path(package.origin).with_name("libpath.py")))["_LIB"]
    except OSError as error:
        remedy = {
            "Darwin": "Run: brew install libomp",
            "Windows": "Run: winget install Microsoft.VCRedist.2015+.x64",
        }.get(platform.system(), "Run: sudo apt-get install libgomp1 (on Fedora: sudo dnf install libgomp)")
        cause = str(error).partition("\n")[0]
        raise UserError(f"boosting needs the system's OpenMP library ({cause}).", remedy) from None
    library.LGBM_GetLastError.restype = c_char_p
    return library


class Booster:
    """Trees that are grown a round at a time, on the first `len(targets)` inputs. All the inputs shape the bins."""

    def __init__(
        self, inputs: Floats, targets: Floats, settings: dict[str, Any], start: Floats | None, weights: Floats | None
    ) -> None:
        text = _spelled(settings)
        inputs = np.ascontiguousarray(inputs, dtype=np.float32)
        trained_on = np.arange(len(targets), dtype=np.int32)
        everything = self._new("DatasetCreateFromMat", "DatasetFree", inputs, _FLOAT32, *inputs.shape, 1, text, None)
        rows = self._new("DatasetGetSubset", "DatasetFree", everything, trained_on, len(trained_on), text)
        for name, values in ((b"label", targets), (b"weight", weights)):
            if values is not None:
                _call("DatasetSetField", rows, name, np.ascontiguousarray(values, np.float32), len(values), _FLOAT32)
        if start is not None:
            _call("DatasetSetField", rows, b"init_score", np.ascontiguousarray(start, float), len(start), _FLOAT64)
        self._handle = self._new("BoosterCreate", "BoosterFree", rows, text)

    def _new(self, create: str, free: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        _call(create, *arguments, byref(handle))
        weakref.finalize(self, _call, free, handle).atexit = False  # after Ctrl-C, a thread may still be using it
        return handle

    def change(self, settings: dict[str, Any]) -> None:
        _call("BoosterResetParameter", self._handle, _spelled(settings))

    def grow(self) -> int:
        """One round. Gives the number of trees so far: a round that finds no split adds none."""
        _call("BoosterUpdateOneIter", self._handle, byref(c_int()))
        count = c_int()
        _call("BoosterNumberOfTotalModel", self._handle, byref(count))
        return count.value

    def model_file(self) -> str:
        # Given too little room, LightGBM says how much it needs, and must write it all again. Untouched room is free.
        needed = c_int64(_TEXT_BYTES)
        text = np.empty(0, dtype=np.uint8)
        while len(text) < needed.value:
            text = np.empty(needed.value, dtype=np.uint8)
            _call("BoosterSaveModelToString", self._handle, 0, -1, 0, c_int64(len(text)), byref(needed), text)
        return str(text[: needed.value - 1].data, "utf-8")


def _call(function: str, *arguments: Any) -> None:
    library = require_lightgbm()
    passed = [c_void_p(each.ctypes.data) if isinstance(each, np.ndarray) else each for each in arguments]
    if getattr(library, f"LGBM_{function}")(*passed):
        reason = library.LGBM_GetLastError().decode()
        raise (MemoryError if "bad_alloc" in reason else RuntimeError)(f"LightGBM: {reason}")


def _spelled(settings: dict[str, Any]) -> bytes:
    return " ".join(f"{key}={value}" for key, value in settings.items()).encode()
