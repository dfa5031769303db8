"""Putting shards back together."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from lidartools.core.columns import join_columns
from lidartools.core.errors import DataError, listed
from lidartools.core.source import Header, Source
from lidartools.core.tally import Tally


def merge_tallies(tallies: list[tuple[str, Tally]]) -> Tally:
    order = _in_order([(name, t.header, (t.kind, t.settings)) for name, t in tallies])
    first = tallies[order[0]][1]
    merged = Tally(first.kind, _whole([tallies[i][1].header for i in order]), first.settings)
    for position in order:
        merged.merge(tallies[position][1])
    return merged


def merge_frames(sources: list[tuple[str, Source]]) -> Source:
    order = _in_order([(name, source.header, None) for name, source in sources])
    frames = [frame for position in order for frame in sources[position][1].frames]
    return Source(_whole([sources[i][1].header for i in order]), frames)


def _whole(headers: list[Header]) -> Header:
    columns = join_columns(header.columns for header in headers)
    inputs = tuple(dict.fromkeys(path for header in headers for path in header.inputs))
    return replace(headers[0], shard=None, digests={}, columns=columns, inputs=inputs)


def _in_order(parts: list[tuple[str, Header, Any]]) -> list[int]:
    """The positions of the parts by range, if they are all the shards of one run."""
    shards = []
    for name, header, _ in parts:
        if header.shard is None:
            raise DataError(f"{name} is not a shard. Make each part with --shard I/N.")
        shards.append(header.shard)
    order = sorted(range(len(parts)), key=lambda position: shards[position].index)

    has_open_columns = any(header.columns for _, header, _ in parts)

    def run(position: int) -> dict[str, Any]:
        _, header, settings = parts[position]
        return {
            "number of shards": shards[position].count,
            "list of frames": shards[position].digest,
            "label set": header.label_set,
            # Release 0.1.0 recorded no digests, and dropped the fields that are now columns.
            "release and columns": has_open_columns and bool(header.digests),
            "settings": (header.layers, header.choices, header.double, settings),
        }

    def called(position: int) -> str:
        return f"shard {shards[position].index} ({parts[position][0]})"

    first = run(order[0])
    for before, position in pairwise(order):
        if differing := [what for what, value in run(position).items() if value != first[what]]:
            raise DataError(
                f"{called(position)} is from another run than {called(order[0])}: "
                f"its {' and '.join(differing)} differ. Make every shard with the same command."
            )
        if shards[position].index == shards[before].index:
            raise DataError(f"{called(position)} overlaps {called(before)}: it is given twice")
    digests: dict[str, tuple[str, int]] = {}
    for position in order:
        for what, digest in parts[position][1].digests.items():
            earlier, owner = digests.setdefault(what, (digest, position))
            if digest != earlier:
                raise DataError(
                    f"{called(position)} is from another run than {called(owner)}: the {what} "
                    "differ. Make every shard again, from the same inputs."
                )
    count = shards[0].count
    if missing := sorted(set(range(count)) - {shard.index for shard in shards}):
        raise DataError(
            f"shard {listed(missing, 20)} of {count} is missing. Run it, and merge again."
        )
    return order
