"""Time zones as they are written after a time. The machine's own zone is never consulted."""

import re

_NAMES_BY_HOURS_EAST = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT",
    -4: "EDT",
    0: "Z UT UTC GMT WET",
    1: "CET MEZ BST WEST",
    2: "CEST MESZ EET",
    3: "EEST",
    10: "AEST",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_HOURS_EAST = {name: hours for hours, names in _NAMES_BY_HOURS_EAST.items() for name in names.split()}
_OFFSET = re.compile(r"(?:UTC?|GMT)? ?([-+−])(\d\d?)(?::?([0-5]\d))?(?:[ (\[]\D*)?", re.IGNORECASE)


def seconds_east(zone: str) -> float | None:
    """How far the zone is ahead of UTC; None if that is not known. No zone counts as UTC."""
    if offset := _OFFSET.fullmatch(zone):
        seconds = 3600 * int(offset[2]) + 60 * int(offset[3] or 0)
        return seconds if offset[1] == "+" else -seconds
    hours = _HOURS_EAST.get(zone.upper() or "UTC")
    return None if hours is None else 3600 * hours
