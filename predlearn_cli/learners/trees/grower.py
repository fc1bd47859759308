"""Growing trees with LightGBM, and reading them back as our own arrays."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.learners.trees.bins import BYTE, GAP, Bins
from predlearn_cli.learners.trees.booster import Booster
from predlearn_cli.learners.trees.ensemble import Ensemble, numbered_together

COMMON_SETTINGS = {
    # The same trees on any run: left alone, it picks a layout by timing both.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
    "metric": "none",
    "boost_from_average": False,
    # Our bins, as they are.
    "max_bin": BYTE - 1,
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "is_enable_sparse": False,
    # Levels are sorted by their mean and cut anywhere. By default, one of under 10 rows is never split on.
    "min_data_per_group": 1,
    "cat_smooth": 1,
    "histogram_pool_size": 256,  # MB
    "min_gain_to_split": 1e-12,  # less is rounding, in a node whose targets are all equal
}

_CATEGORICAL = 1  # the bits of a split's `decision_type`
_GAPS_LEFT = 2
_GAP_BIT = np.uint8(128 >> GAP)


def new_booster(
    bins: Bins,
    binned: Ints,
    settings: dict[str, Any],
    targets: Floats,
    start: Floats | None = None,
    weights: Floats | None = None,
) -> Booster:
    """One without trees. `start` holds the scores that it is to improve: n for each class in turn."""
    settings = COMMON_SETTINGS | settings | {"bin_construct_sample_cnt": len(binned) + 1}
    padded = np.vstack([binned, _spare_row(bins, binned)])
    inputs = np.where(padded == GAP, np.float32("nan"), padded - 1)  # from 0, for which it always keeps a bin
    if bins.unordered:
        settings["categorical_feature"] = ",".join(map(str, bins.unordered))
    return Booster(inputs, targets, settings, start, weights)


def _spare_row(bins: Bins, binned: Ints) -> Ints:
    """A row that shapes LightGBM's bins, and is not trained on.

    Its random cuts never fall just below a number's last bin, so an empty one goes last, unless gaps have that place.
    """
    lowest = binned.min(axis=0)
    spare: Ints = binned.max(axis=0)
    if (lowest == spare).all():  # it fails if no feature has two bins
        return spare + 1
    needs_empty_bin = (lowest > GAP) & (lowest < spare)
    needs_empty_bin[bins.unordered] = False
    spare += needs_empty_bin
    return spare


@dataclass(frozen=True)
class Grown:
    ensemble: Ensemble
    leaf_values: Floats  # (leaves,)
    gains: Floats  # (splits,): the fall in training loss


def read_trees(booster: Booster, binned: Ints) -> Grown:
    """The booster's trees, which were grown on `binned`."""
    text = _ModelText(booster.model_file())
    splits = text.field("num_leaves", int) - 1
    local = np.column_stack([text.field("left_child", int), text.field("right_child", int)])
    children = numbered_together(splits, local)
    feature = text.field("split_feature", int)

    # What training never met follows the greater number of rows. (LightGBM would take a gap for a zero.)
    rows = np.concatenate([text.field("internal_count", int), text.field("leaf_count", int)])
    rows = rows[children]
    kind = text.field("decision_type", int)
    is_category = kind & _CATEGORICAL > 0
    had_gaps = (binned == GAP).any(axis=0)[feature]
    learned_side = is_category | (kind & _GAPS_LEFT == 0)
    gaps_right = np.where(had_gaps, learned_side, rows[:, 1] > rows[:, 0])

    # Each rule as a set of bins, eight to a byte.
    last_left = 1 + np.minimum(text.field("threshold", float), BYTE - 2).astype(int)
    sets = np.packbits(~np.tri(BYTE, dtype=bool), axis=1)[last_left]
    sets[is_category] = np.packbits(~text.levels_sent_left(), axis=1)
    sets[:, 0] = np.where(gaps_right, sets[:, 0] | _GAP_BIT, sets[:, 0] & ~_GAP_BIT)

    ensemble = Ensemble.of(splits, feature, children, sets)
    return Grown(ensemble, text.field("leaf_value", float), text.field("split_gain", float))


@dataclass(frozen=True)
class _ModelText:
    """LightGBM's model file: a line of `name=numbers` per tree and field. It reads far quicker than the JSON dump."""

    text: str

    def lines(self, name: str) -> list[str]:
        return re.findall(f"\n{name}=(.*)", self.text)

    def field(self, name: str, kind: type) -> Floats:
        """Of all trees, end to end."""
        return np.fromstring(" ".join(filter(None, self.lines(name))), dtype=kind, sep=" ")

    def levels_sent_left(self) -> Bools:
        """(splits of categories, BYTE), from the sets that the file holds as runs of 32-bit words."""
        bounds = self.field("cat_boundaries", int)  # of the runs, starting from 0 in each tree
        lengths = np.diff(bounds)[bounds[1:] > 0]
        words = np.zeros((len(lengths), BYTE // 32), dtype="<u4")
        words[np.arange(BYTE // 32) < lengths[:, None]] = self.field("cat_threshold", np.uint32)
        inputs = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
        return np.roll(inputs, 1, axis=1).astype(bool)  # a bin is its input plus 1
