"""How much memory is free: on the machine, and within a container's or a batch job's limit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SPARE_BYTES = 250_000_000  # what any machine is taken to have free
OWN_GROUPS = Path("/proc/self/cgroup")  # lines of number:controllers:path
ALL_GROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class _Names:
    """Of a control group's files, in one version of Linux's interface."""

    limit: str
    usage: str
    cache: str  # the line of memory.stat for what counts as used, but would be given up


_BY_CONTROLLER = {
    "": _Names("memory.max", "memory.current", "inactive_file"),
    "memory": _Names("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def within_memory(count: int, bytes_each: int) -> int:
    """How many of `count` tasks fit in half of the free memory; one at least."""
    if count * bytes_each <= SPARE_BYTES:
        return count
    return max(1, min(count, int(free_bytes() / 2 / bytes_each)))


def free_bytes() -> int:
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_groups()])


def _room_in_groups() -> Iterator[int]:
    """A limit may be set on this process's group, or on any above it."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    for _, controller, path in (line.split(":", 2) for line in lines):
        if names := _BY_CONTROLLER.get(controller):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                with suppress(OSError, ValueError, KeyError):  # it is hidden from a container, or its limit is "max"
                    yield _room(ALL_GROUPS / controller / group, names)


def _room(folder: Path, names: _Names) -> int:
    limit, usage = (int((folder / name).read_text()) for name in (names.limit, names.usage))
    statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
    return limit - usage + int(statistics[names.cache])
