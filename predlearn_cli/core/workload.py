"""What fitting some candidates to some rows asks of whatever runs it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from predlearn_cli.base.plugins import provider
from predlearn_cli.core.candidate import Candidate
from predlearn_cli.core.dataset import Dataset
from predlearn_cli.core.learner import Learner
from predlearn_cli.runtime.memory import within_memory

SMALL_CELLS = 10_000  # below this, threads mostly fight over the interpreter
LARGE_CELLS = 12_000_000  # above this, one fold's encoded rows at a time; their blocks are shared instead
BYTES_PER_CELL = 4 * 8  # a fold's rows, their encoding, and two working copies


@dataclass(frozen=True)
class Fitting:
    """The runtime's `Workload`, from what the learners declare."""

    candidates: Sequence[Candidate]
    data: Dataset

    @property
    def is_compiled(self) -> bool:
        """One such learner is enough, as those take the longest; unless another is interpreted at any size."""
        return self._has_compiled and all(learner.compiled_from_cells < math.inf for learner in self._learners)

    @property
    def bears_crowding(self) -> bool:
        """Learners that are compiled at any size do. Those that go through NumPy's large arrays slow each other."""
        return all(learner.compiled_from_cells == 0 for learner in self._learners)

    @property
    def suits_threads(self) -> bool:
        return self._has_compiled or self._cells >= SMALL_CELLS

    @property
    def takes_turns(self) -> bool:
        """Only if one fit can be shared out. Steps cannot, nor can learners that take the columns unencoded."""
        is_shared = not any(each.learner.raw_inputs or each.preprocess.steps for each in self.candidates)
        return is_shared and self._cells > LARGE_CELLS

    @property
    def task_bytes(self) -> int:
        return self._cells * BYTES_PER_CELL + max(each.working_bytes(len(self.data)) for each in self.candidates)

    @property
    def can_fit_all_at_once(self) -> bool:
        """Whether every candidate may have a thread of its own."""
        count = len(self.candidates)
        return self.suits_threads and not self.takes_turns and within_memory(count, self.task_bytes) == count

    @property
    def libraries(self) -> list[str]:
        """Besides NumPy and SciPy."""
        names = (name for learner in self._learners for name in (*learner.libraries, provider(type(learner))))
        return sorted(set(filter(None, names)))

    @property
    def ingredients(self) -> list[Any]:
        settings = [[type(each), [getattr(each, field.name) for field in fields(each)]] for each in self._learners]
        return [*settings, *(each.grid for each in self.candidates)]

    @property
    def _learners(self) -> list[Learner]:
        return [each.learner for each in self.candidates]

    @property
    def _has_compiled(self) -> bool:
        return any(self._cells >= learner.compiled_from_cells for learner in self._learners)

    @property
    def _encodes(self) -> bool:
        """False if every learner takes the columns as they are, as trees do."""
        return not all(learner.raw_inputs for learner in self._learners)

    @property
    def _cells(self) -> int:
        return len(self.data) * (self.data.inputs if self._encodes else len(self.data.features))
