"""Numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from predlearn_cli.core.arrays import Floats, Ints

MIN_OTHER_ROWS = 5  # fewer show too little of where the real values lie
_CUSTOMARY = re.compile(
    r"""-?9{2,}(\.9+)? | -?9+[78] | -?8{2,} | -?7{2,}  # a field filled with nines, and a survey's other refusals
    | -[1789] | -9\.9+ | -[1-9]00+ | -999\.25
    | -3276[78] | 32767 | 65535 | -2147483648 | -?2147483647  # the ends of integer types""",
    re.VERBOSE,
)


def is_customary(value: float) -> bool:
    """Whether people use this number as a code."""
    return 1 <= abs(value) < 1e16 and bool(_CUSTOMARY.fullmatch(_shown(value)))


def suspects(values: Floats, trained: tuple[float, float] | None = None) -> list[float]:
    """The customary codes that repeat far from the other values; or, in new rows, far from the training range."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    at_bottom, at_top = _run_of_codes(distinct), _run_of_codes(distinct[::-1])
    if trained is None:
        far = _far_ends(distinct, counts, at_bottom, at_top)
    else:
        ends = sorted({*range(at_bottom), *range(len(distinct) - at_top, len(distinct))})
        far = [end for end in ends if _is_far(distinct[end], np.linspace(*trained, 11))]
    # A short code such as 99 may well come twice by chance.
    repeats = any(counts[end] >= (2 if abs(float(distinct[end])) > 99 else 3) for end in far)
    return [float(_shown(distinct[end])) for end in far] if repeats else []


def _far_ends(distinct: Floats, counts: Ints, at_bottom: int, at_top: int) -> list[int]:
    """The places of the most codes that all lie far from the rest. An end may hold several, such as 98 and 99."""
    for high in range(len(distinct) - at_top, len(distinct) + 1):
        for low in range(at_bottom, -1, -1):
            others = distinct[low:high].astype(float)
            ends = [*range(low), *range(high, len(distinct))]
            are_enough = len(others) >= 2 and counts[low:high].sum() >= MIN_OTHER_ROWS
            if are_enough and all(_is_far(distinct[end], others) for end in ends):
                return ends
    return []


def _is_far(code: float, others: Floats) -> bool:
    """Whether the code lies too far out to be the tail of these sorted, distinct values."""
    code = float(code)
    step = np.median(np.diff(others))
    if code < 0 <= others[0]:  # the only negative value needs less of a gap, and -999 none
        return bool(others[0] - code > 5 * step or (code <= -99 and code % 100))
    if code < 0:
        code, others = -code, -others[::-1]
    # A long tail, as of incomes capped at 99999, and a coarse scale, as of prices 9, 19 and 99, leave wide gaps too.
    tail = others[-1] - np.quantile(others, 0.9)
    return bool(code - others[-1] > max(others[-1] - others[0], 4 * tail, 10 * step))


def _run_of_codes(values: Floats) -> int:
    """How many of the first few values are customary codes."""
    return next((index for index, value in enumerate(values[:5]) if not is_customary(value)), min(len(values), 5))


def _shown(value: float) -> str:
    """Single precision holds -999.9 to 7 digits only."""
    return str(int(value)) if value % 1 == 0 else f"{value:.7g}"
