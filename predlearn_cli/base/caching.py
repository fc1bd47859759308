"""`cached_property` as Python 3.12 has it.

In 3.11, all instances of a class share one lock for it, so folds on several threads would take turns at their refits.
"""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))
