"""Rows of features: a number for each cell, and the cells themselves where something must read them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from predlearn_cli.base.caching import cached_property
from predlearn_cli.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class UserFrame:
    """Some rows of a DataFrame of features. Taking rows copies no cell."""

    frame: Any  # (N, d), on the user's index
    x: Floats  # (N, d): what its cells were read as
    names: Sequence[str]  # (d,): its columns' names as features
    rows: Ints  # (n,) into the N
    withheld: Mapping[str, str]  # the table's columns that are no features, each with the reason

    def take(self, rows: Ints | slice) -> "UserFrame":
        return replace(self, rows=self.rows[rows])

    def places(self, names: Sequence[str]) -> Ints:
        place_of = {name: j for j, name in enumerate(self.names)}
        return np.array([place_of[name] for name in names])

    def cells(self, x: Floats, names: Sequence[str]) -> Any:
        """A new DataFrame of these rows and named features.

        x is (n, names). Where it is no longer what was read, since a column was shuffled or made up, the cells follow.
        """
        places = self.places(names)
        cells = self.frame.iloc[self.rows, places]
        read = self.x[np.ix_(self.rows, places)]
        is_changed = (x != read) & ~(np.isnan(x) & np.isnan(read))
        for j in np.flatnonzero(is_changed.any(axis=0)).tolist():
            cells.isetitem(j, self._standing_for(x[:, j], places[j]))
        return cells

    def _standing_for(self, values: Floats, place: int) -> Any:
        """The cells that were read as these values. Of a value that none was: the number, or else the nearest above."""
        read, column = self.x[:, place], self.frame.iloc[:, place]
        order = np.argsort(read)  # gaps come last, where a search for one ends too
        present = int(np.count_nonzero(~np.isnan(read)))
        last = np.where(np.isnan(values), len(read) - 1, max(present - 1, 0))
        donors = order[np.minimum(np.searchsorted(read[order], values), last)]
        if column.dtype.kind in "iuf" and not np.array_equal(read[donors], values, equal_nan=True):
            return values.copy()
        return column.iloc[donors].set_axis(self.frame.index[self.rows])


@dataclass(frozen=True, eq=False)
class Documents:
    """A column's distinct texts, cut into words once for all folds. In x, a text is its key, and a gap is NaN."""

    keys: Floats  # (texts,), ascending
    words: tuple[str, ...]  # in alphabetical order
    counts: Any  # sparse (texts + 1, words); the last row, which is empty, is a gap's

    def rows_with_each_word(self, keys: Floats) -> Ints:
        return np.bincount(self._counts_at(keys).indices, minlength=len(self.words))

    def counts_of(self, keys: Floats, words: Sequence[str]) -> Any:
        """Sparse (keys, words), for words in alphabetical order that may come from another table."""
        from scipy import sparse

        own = np.array([self._places.get(word, -1) for word in words], dtype=np.int32)
        known = np.flatnonzero(own >= 0).astype(np.int32)
        counts = self._counts_at(keys)[:, own[known]]
        return sparse.csr_array((counts.data, known[counts.indices], counts.indptr), shape=(len(keys), len(words)))

    def _counts_at(self, keys: Floats) -> Any:
        return self.counts[np.searchsorted(self.keys, keys)]  # NaN sorts last

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}


@dataclass(frozen=True)
class Rows:
    """What a model predicts for. To shuffle a feature or make up its values, change x alone: the cells follow."""

    x: Floats  # (n, d): numbers, or level codes; NaN where missing
    frame: UserFrame | None = field(default=None, kw_only=True)  # if some learner `takes_frame`
    documents: Mapping[str, Documents] = field(default_factory=dict, kw_only=True)  # by the name of a text feature

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: Ints) -> Self:
        """With a copy of x, which the caller may overwrite."""
        return replace(self, x=self.x.take(rows, axis=0), frame=self.frame and self.frame.take(rows))

    def part(self, rows: slice) -> "Rows":
        """With a view of x."""
        return Rows(self.x[rows], frame=self.frame and self.frame.take(rows), documents=self.documents)

    def with_x(self, x: Floats) -> Self:
        return replace(self, x=x)
