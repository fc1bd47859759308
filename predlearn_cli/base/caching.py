"""`cached_property` as Python 3.12 has it.

In 3.11, all instances of a class share one lock for it, so folds on several threads would take turns at their refits.
"""

import functools
from contextlib import nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        def __init__(self, function):
            super().__init__(function)
            self.lock = nullcontext()
