"""Joining the files that every shard of a SemanticKITTI export writes."""

from itertools import zip_longest
from pathlib import Path
from typing import Any

import yaml

from lidartools.formats.dataset import OWN_DEFINITION
from lidartools.formats.export.kitti_definitions import LABELS, NAMES, dump
from lidartools.formats.layouts.odometry import UNKNOWN

#: For each YAML file, the key that lists the sequences of each split.
_SPLITS = {OWN_DEFINITION: "splits", LABELS: "split"}


def can_add_up(root: Path) -> bool:
    """Whether a shard kept its numbers. Numbers given by counting would depend on the others."""
    if not (root / NAMES).is_file():
        return True
    return all(
        part.isdecimal() and int(part) == int(number)
        for new, old in _load(root / NAMES).items()
        for part, number in zip(old.rsplit("/", 1), new.split("/"), strict=True)
    )


def join(old: Path, new: Path) -> bool:
    """Add to `new` what the file of that name from earlier shards says, if the two can be one."""
    if unknown := UNKNOWN.get(new.name):
        pairs = zip_longest(*(path.read_text().splitlines() for path in (old, new)))
        lines = [
            before if now is None or (before and now == unknown) else now for before, now in pairs
        ]
        new.write_text("".join(f"{line}\n" for line in lines))
    elif new.name == NAMES:
        dump(new, dict(sorted((_load(old) | _load(new)).items())))
    elif key := _SPLITS.get(new.name):
        before, now = _load(old), _load(new)
        if key not in now or {**before, key: None} != {**now, key: None}:
            return False
        now[key] = {
            split: sorted({*before[key].get(split, ()), *now[key].get(split, ())})
            for split in sorted(before[key] | now[key])
        }
        dump(new, now)
    else:
        return False
    return True


def _load(path: Path) -> dict[Any, Any]:
    return yaml.safe_load(path.read_text("utf-8"))
