"""Numbers such as -999 that stand for a missing value."""

from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

import numpy as np

from predlearn_cli.core.arrays import Floats, without_gaps

MIN_OTHER_ROWS = 5  # fewer show too little of where the real values lie
MOST_AT_ONE_END = 5
MIN_HEAP = 5  # rows, and times as many as any value near it has
MOSTLY_ZERO = 0.9  # of the rows


def _customary() -> dict[float, float]:
    """Each code, by its value in double and in single precision."""
    nines = [10**digits - 1 for digits in range(2, 11)]
    either_sign = [
        *(full - less for full in nines for less in (0, 1, 2)),  # 99, and a survey's other refusals, 98 and 97
        *(full // 9 * digit for full in nines for digit in (7, 8)),
        *(float(f"{full}.{decimals}") for full in nines[:4] for decimals in (9, 99, 999)),
        *(32767, 2**31 - 1),
    ]
    negative = [1, 7, 8, 9, 9.9, 9.99, 555, 666, 999.25, *range(100, 1001, 100), 32768, 2**31]
    codes = [*either_sign, 65535, *(-code for code in either_sign + negative)]
    return {float(np.float32(code)): code for code in codes if abs(code) < 2**24} | {code: code for code in codes}


CUSTOMARY = _customary()


def suspects(values: Floats, trained: tuple[float, float] | None = None) -> list[float]:
    """The customary codes that lie far from the other values; or, in new rows, far from the training range."""
    distinct, counts = (each.tolist() for each in np.unique(without_gaps(values), return_counts=True))
    at_bottom, at_top = _count_codes(distinct), _count_codes(reversed(distinct))
    if trained is None:
        far = _far_ends(distinct, counts, at_bottom, at_top)
        others = np.delete(distinct, far).tolist()
    else:
        ends = sorted({*range(at_bottom), *range(len(distinct) - at_top, len(distinct))})
        least, greatest = trained
        others = [least + (greatest - least) * tenth / 10 for tenth in range(11)]
        far = [end for end in ends if not least <= distinct[end] <= greatest and _is_far(distinct[end], others)]
    # A short code such as 99 may well come twice by chance.
    repeats = any(counts[end] >= (2 if abs(distinct[end]) > 99 else 3) for end in far)
    # An amount that is seldom there, such as days on a waiting list, shows too few values to rule out a real 97.
    is_sparse = np.count_nonzero(values == 0) >= MOSTLY_ZERO * sum(counts) and others != [0, 1]
    lone = [distinct[end] for end in far if not (is_sparse and 0 < distinct[end] <= 99)]
    if trained and lone:  # new rows may show more of a long tail than training did
        others = sorted([*others, *np.delete(distinct, far).tolist()])
    is_evident = repeats or any(_is_evident_alone(code, others) for code in lone)
    return [CUSTOMARY[distinct[end]] for end in far] if is_evident else []


def _is_evident_alone(code: float, others: Sequence[float]) -> bool:
    """Whether one cell of a far code is enough. A lone -1 or -1000 just below the rest may be a real loss."""
    gap = max(others[0] - code, code - others[-1])
    return _is_no_amount(code) or gap > others[-1] - others[0]


def _is_no_amount(code: float) -> bool:
    """As -99 and -999 are, where no other value is negative."""
    return code <= -99 and code % 100 != 0


def _count_codes(values: Iterable[float]) -> int:
    """How many of the first values are customary codes."""
    return len(list(takewhile(CUSTOMARY.__contains__, islice(values, MOST_AT_ONE_END))))


def _far_ends(distinct: list[float], counts: list[int], at_bottom: int, at_top: int) -> list[int]:
    """The places of the most codes that all lie far from the rest. An end may hold several, such as 98 and 99."""
    for high in range(len(distinct) - at_top, len(distinct) + 1):
        for low in range(at_bottom, -1, -1):
            others = distinct[low:high]
            ends = [*range(low), *range(high, len(distinct))]
            are_enough = len(others) >= 2 and sum(counts[low:high]) >= MIN_OTHER_ROWS
            are_apart = (
                _is_far(distinct[end], others) or _is_heap(distinct[end], counts[end], others, counts[low:high])
                for end in ends
            )
            if are_enough and all(are_apart):
                return ends
    return []


def _is_far(code: float, others: Sequence[float]) -> bool:
    """Whether the code lies too far out to be the tail of these sorted, distinct values."""
    steps = np.sort(np.diff(others))
    step = (steps[(len(steps) - 1) // 2] + steps[len(steps) // 2]) / 2  # np.median is slow to call on every column
    if code < 0 <= others[0]:  # the only negative value needs less of a gap, and -999 none
        return others[0] - code > 5 * step or _is_no_amount(code)
    if code < 0:
        return _is_far(-code, [-other for other in reversed(others)])
    # A long tail, as of incomes capped at 99999, and a coarse scale, as of prices 9, 19 and 99, leave wide gaps too.
    tail = others[-1] - others[-1 - len(others) // 10]
    return code - others[-1] > max(others[-1] - others[0], 4 * tail, 10 * step)


def _is_heap(code: float, count: int, others: Sequence[float], counts: Sequence[int]) -> bool:
    """Whether many rows lie on a long code, clear of where the other values have thinned out."""
    if abs(code) <= 100 or len(others) < 20:
        return False
    if code < others[0]:
        return _is_heap(-code, count, [-other for other in reversed(others)], counts[::-1])
    low, shoulder, high = np.percentile(others, [1, 90, 99]).tolist()
    tail = high - shoulder
    is_capped_tail = tail > 0.4 * (high - low)
    is_common = count >= MIN_HEAP * max(counts[-1 - len(counts) // 10 :])
    return is_common and code - high > tail and not is_capped_tail
