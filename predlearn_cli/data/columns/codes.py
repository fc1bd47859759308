"""Numbers such as -999 that stand for a missing value."""

import re

import numpy as np

from predlearn_cli.core.arrays import Floats

MIN_OTHER_ROWS = 5  # fewer show too little of where the real values lie
_CUSTOMARY = re.compile(
    r"""-?9{2,}(\.9+)? | -?9+[78] | -?8{2,} | -?7{2,}  # a field filled with nines, and a survey's other refusals
    | -[1789] | -9\.9+ | -[1-9]00+ | -999\.25
    | -3276[78] | 32767 | 65535 | -2147483648 | -?2147483647  # the ends of integer types""",
    re.VERBOSE,
)


def is_customary(value: float) -> bool:
    """Whether people use this number as a code."""
    return abs(value) >= 1 and bool(_CUSTOMARY.fullmatch(_shown(value)))


def suspects(values: Floats) -> list[float]:
    """The customary codes that repeat at either end of these values, far from the others."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    # Several codes may lie at one end, such as 98 and 99, so the others are sought within each run of them.
    for high in range(len(distinct) - _run_of_codes(distinct[::-1]), len(distinct) + 1):
        for low in range(_run_of_codes(distinct), -1, -1):
            others = distinct[low:high].astype(float)
            if len(others) < 2 or counts[low:high].sum() < MIN_OTHER_ROWS:
                continue
            ends = [*range(low), *range(high, len(distinct))]
            codes = [float(_shown(distinct[end])) for end in ends]
            if all(is_far(code, others) for code in codes):
                repeats = any(
                    counts[end] >= (2 if abs(code) > 99 else 3) for end, code in zip(ends, codes, strict=True)
                )
                return codes if repeats else []
    return []


def is_far(code: float, others: Floats) -> bool:
    """Whether the code lies too far out to be the tail of these sorted, distinct values."""
    if code < 0 <= others[0]:  # the only negative value needs less of a gap
        return bool(code <= -99 or others[0] - code > 5 * np.median(np.diff(others)))
    if code < others[0]:
        return code < 0 and _is_beyond(-code, -others[::-1])
    return code > 0 and _is_beyond(code, others)


def _is_beyond(code: float, others: Floats) -> bool:
    """A long tail, as of incomes that are capped at 99999, must leave a wider gap than a short one."""
    gap = code - others[-1]
    tail = others[-1] - np.quantile(others, 0.9)
    return bool(gap > others[-1] - others[0] and gap > 4 * tail)


def _run_of_codes(values: Floats) -> int:
    """How many of the first few values are customary codes."""
    return next((index for index, value in enumerate(values[:5]) if not is_customary(value)), min(len(values), 5))


def _shown(value: float) -> str:
    """Single precision holds -999.9 to 7 digits only."""
    return str(int(value)) if value % 1 == 0 else f"{value:.7g}"
