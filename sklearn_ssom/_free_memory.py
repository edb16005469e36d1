"""The memory that this process may still take, inside a container too."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
# By controller, which cgroup v2 leaves empty: the files of limit and use, and memory.stat's prefix.
LAYOUTS = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory() -> int:
    """The least of the host's free bytes and the room in each Linux control group around us."""
    return min([psutil.virtual_memory().available, *_room_in_groups()])


def _room_in_groups() -> Iterator[int]:
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller in LAYOUTS:
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                # A container sees only some of these folders, and "max" is no limit.
                with contextlib.suppress(OSError, ValueError):
                    yield _room(GROUPS / controller / folder, *LAYOUTS[controller])


def _room(folder: Path, limit_file: str, use_file: str, prefix: str) -> int:
    limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
    # Cached files, such as a memory map, give way when memory is needed.
    cached = sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return max(0, limit - used + cached)
