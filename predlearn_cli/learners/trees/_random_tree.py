"""One deep tree of a forest, grown by squared error on binned rows.

Most of its nodes hold a handful of rows, which suits neither NumPy's whole arrays nor LightGBM's fixed cost for each
leaf. So these are plain loops, which Numba compiles on first use. Indices are unsigned where that saves it a check.

Nodes and levels are put in order in single precision, so that those which differ only by rounding tie.
The underscore in this file's name keeps the registry from importing it, and Numba with it.
"""

import heapq
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints
from predlearn_cli.learners.trees.bins import BYTE, GAP
from predlearn_cli.learners.trees.splitting import EQUAL_GAIN

F = TypeVar("F", bound=Callable[..., Any])

WORD = 8  # bytes
SUM, WEIGHT, COUNT = range(3)  # what a histogram holds for each bin: Σ weight × residual, Σ weight, and rows


class Rows(NamedTuple):
    """Growing reorders them, so that each node's lie together. That is quickest a word at a time."""

    words: Ints  # (features / WORD, n): the bins, as `packed` gives them
    y: Floats
    weights: Floats


class Limits(NamedTuple):
    leaves: int
    drawn: int  # features, for each split
    min_leaf: int  # rows
    least_weight: float  # of a leaf


class RandomTree(NamedTuple):
    feature: Ints  # (splits,)
    goes_right: Bools  # (splits, BYTE): by bin
    children: Ints  # (splits, 2): the splits are numbered 0, 1, … and the leaves −1, −2, …
    gains: Floats  # (splits,): the fall in squared error


class _Node(NamedTuple):
    start: int
    stop: int
    weight: float
    error: float


def packed(binned: Ints) -> Ints:
    padded = np.pad(binned, [(0, 0), (0, -binned.shape[1] % WORD)])
    return np.ascontiguousarray(padded.view("<u8").T)


def _compiled(function: F) -> F:
    try:
        return cast(F, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # there is no folder to write to, so every process compiles it anew
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


@_compiled
def grow(rows: Rows, is_category: Bools, limits: Limits, stream: np.random.Generator) -> RandomTree:
    """The node with the most error is split first, which matters only if the leaves run out."""
    feature = np.empty(limits.leaves, np.int64)
    goes_right = np.empty((limits.leaves, BYTE), np.bool_)
    gains = np.empty(limits.leaves)
    links = np.empty(2 * limits.leaves - 1, np.int64)  # to the root, and then to each split's two children
    splits = leaves = 0

    features = np.arange(len(is_category))
    sums = np.empty(len(rows.y))
    histogram = np.zeros((BYTE, 3))
    root = _node(rows, 0, len(rows.y), sums)
    waiting = [(-np.float32(root.error), 0, root)]
    while waiting:
        _, link, node = heapq.heappop(waiting)
        gain = 0.0
        if splits + 1 < limits.leaves and node.stop - node.start >= 2 * limits.min_leaf and node.error:
            gain, feature[splits] = _best_split(
                rows, sums, node, is_category, features, limits, stream, histogram, goes_right[splits]
            )
        if not gain:
            links[link] = ~leaves
            leaves += 1
            continue
        middle = _partition(rows, node, feature[splits], goes_right[splits])
        left, right = _node(rows, node.start, middle, sums), _node(rows, middle, node.stop, sums)
        heapq.heappush(waiting, (-np.float32(left.error), 2 * splits + 1, left))
        heapq.heappush(waiting, (-np.float32(right.error), 2 * splits + 2, right))
        links[link] = splits
        gains[splits] = gain
        splits += 1
    children = links[1 : 2 * splits + 1].reshape(splits, 2)
    return RandomTree(feature[:splits], goes_right[:splits], children, gains[:splits])


@_compiled
def _node(rows: Rows, start: int, stop: int, sums: Floats) -> _Node:
    """Also fills in its rows' `sums`: weight × residual."""
    origin = rows.y[start]  # so that equal targets leave exactly 0
    total = weight = error = 0.0
    for row in range(np.uint64(start), np.uint64(stop)):
        total += rows.weights[row] * (rows.y[row] - origin)
        weight += rows.weights[row]
    for row in range(np.uint64(start), np.uint64(stop)):
        residual = rows.y[row] - origin - total / weight
        sums[row] = rows.weights[row] * residual
        error += sums[row] * residual
    return _Node(start, stop, weight, error)


@_compiled
def _best_split(
    rows: Rows,
    sums: Floats,
    node: _Node,
    is_category: Bools,
    features: Ints,
    limits: Limits,
    stream: np.random.Generator,
    histogram: Floats,
    goes_right: Bools,
) -> tuple[float, int]:
    """Its gain, or 0, and its feature; it fills in `goes_right`. While none can split the node, more are drawn."""
    best, best_feature = 0.0, 0
    bins = np.empty(BYTE, np.uint8)
    for drawn in range(len(features)):
        if best and drawn >= limits.drawn:
            break
        pick = drawn + int(stream.random() * (len(features) - drawn))
        j = features[pick]
        features[pick], features[drawn] = features[drawn], j

        order = bins[: _tally(rows, sums, node, j, histogram, bins)]
        if is_category[j]:
            _sort_by_mean(order, histogram)
        # Gaps are first in the order. Passing over them puts them on the right.
        for first in range(2 if order[0] == GAP else 1):
            gain, cut, is_right_larger = _best_cut(order, first, histogram, node, limits, best)
            if gain > best:
                best, best_feature = gain, j
                _set_rule(goes_right, order, first, cut, is_category[j], is_right_larger)
        for place in range(len(order)):
            histogram[order[place], SUM] = histogram[order[place], WEIGHT] = histogram[order[place], COUNT] = 0
    return best, best_feature


@_compiled
def _bin(rows: Rows, row: Any, feature: int) -> Any:
    word, byte = divmod(np.uint64(feature), np.uint64(WORD))
    return np.uint8(rows.words[word, row] >> 8 * byte)


@_compiled
def _tally(rows: Rows, sums: Floats, node: _Node, feature: int, histogram: Floats, bins: Ints) -> int:
    """Fills in an empty histogram, and lists its occupied `bins` in order. Gives their number."""
    low, high = np.uint8(BYTE - 1), np.uint8(0)
    for row in range(np.uint64(node.start), np.uint64(node.stop)):
        each = _bin(rows, row, feature)
        histogram[each, SUM] += sums[row]
        histogram[each, WEIGHT] += rows.weights[row]
        histogram[each, COUNT] += 1
        low, high = min(low, each), max(high, each)
    occupied = 0
    for each in range(np.uint64(low), np.uint64(high + 1)):
        bins[np.uint64(occupied)] = each
        occupied += histogram[each, COUNT] > 0  # a branch would often be mispredicted
    return occupied


@_compiled
def _sort_by_mean(levels: Ints, histogram: Floats) -> None:
    """The best set of levels is then a cut. By insertion, as NumPy's sorts take seconds to compile."""

    def mean(level: int) -> Any:
        return np.float32(histogram[level, SUM] / histogram[level, WEIGHT])

    for place in range(1, len(levels)):
        while place and mean(levels[place - 1]) > mean(levels[place]):
            levels[place - 1], levels[place] = levels[place], levels[place - 1]
            place -= 1


@_compiled
def _best_cut(
    order: Ints, first: int, histogram: Floats, node: _Node, limits: Limits, best: float
) -> tuple[float, int, bool]:
    """Of those that send `order[first:cut]` left, if one clearly beats `best`: its gain, `cut`, and its larger side."""
    size = node.stop - node.start
    total = weight = count = 0.0
    cut, is_right_larger = 0, False
    for place in range(first, len(order) - 1):
        total += histogram[order[place], SUM]
        weight += histogram[order[place], WEIGHT]
        count += histogram[order[place], COUNT]
        gain = total**2 * node.weight / (weight * (node.weight - weight))
        if (
            gain > best + EQUAL_GAIN * node.error
            and min(count, size - count) >= limits.min_leaf
            and min(weight, node.weight - weight) >= limits.least_weight
        ):
            best, cut, is_right_larger = gain, place + 1, 2 * count < size
    return best, cut, is_right_larger


@_compiled
def _set_rule(goes_right: Bools, order: Ints, first: int, cut: int, is_category: bool, is_right_larger: bool) -> None:
    """A number is cut midway between the bins that have rows. A gap or level that has none follows most rows."""
    goes_right[:] = is_right_larger
    if is_category:
        for place, level in enumerate(order):
            goes_right[level] = place >= cut
        return
    low, high = order[cut - 1], order[cut]
    first_right = 1 if low == GAP else (low + high + 1) // 2
    goes_right[1:first_right] = False
    goes_right[first_right:] = True
    if order[0] == GAP:
        goes_right[GAP] = first > 0


@_compiled
def _partition(rows: Rows, node: _Node, feature: int, goes_right: Bools) -> Any:
    """Puts the rows that go left first, and gives the place of the first that goes right."""
    left, right = np.uint64(node.start), np.uint64(node.stop - 1)
    one = np.uint64(1)
    while True:
        while not goes_right[_bin(rows, left, feature)]:
            left += one
        while goes_right[_bin(rows, right, feature)]:
            right -= one
        if left > right:
            return np.int64(left)
        for word in range(len(rows.words)):
            rows.words[word, left], rows.words[word, right] = rows.words[word, right], rows.words[word, left]
        rows.y[left], rows.y[right] = rows.y[right], rows.y[left]
        rows.weights[left], rows.weights[right] = rows.weights[right], rows.weights[left]
