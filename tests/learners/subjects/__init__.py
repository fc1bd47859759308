"""Each file here lists one family's `SUBJECTS`."""

import importlib
import pkgutil

_files = [importlib.import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__)]
SUBJECTS = [subject for file in _files for subject in getattr(file, "SUBJECTS", ())]
