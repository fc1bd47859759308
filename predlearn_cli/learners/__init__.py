"""The learners, one file per family. Each file here is imported, and its named learners registered."""

import importlib
import pkgutil

from predlearn_cli.core.learner import Learner
from predlearn_cli.learners.registry import Registry


def _built_in() -> dict[str, type[Learner]]:
    found: dict[str, type[Learner]] = {}
    for file in pkgutil.iter_modules(__path__):
        for member in vars(importlib.import_module(f"{__name__}.{file.name}")).values():
            is_learner = isinstance(member, type) and issubclass(member, Learner)
            if is_learner and vars(member).get("name") and found.setdefault(member.name, member) is not member:
                raise TypeError(f"Two learners are named '{member.name}'.")
    return found


LEARNERS = Registry(_built_in())
