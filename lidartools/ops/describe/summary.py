"""A description: class shares, ranges, instances, shortages and what training needs."""

import numpy as np

from lidartools.core.content import Array
from lidartools.core.tally import SceneTally, Tally, total, total_counts, total_rows
from lidartools.kernels.voxels import SHARE_UNIT
from lidartools.ops.delivery.summary import delivery_ground, odd_tiles, tile_ground
from lidartools.ops.delivery.tiles import tiles_of
from lidartools.ops.describe import instances, places, training
from lidartools.ops.describe.shape import Coverage, Description, Ranges, Stretch, Totals
from lidartools.ops.sensor.summary import measurements
from lidartools.ops.summaries import ShownClasses, as_json, basis_of, ratio

STRETCHES = 4

#: A class is thin below any of these.
_FEW_OBJECTS = 10
_SMALL_SHARE = 0.001
_FEW_FRAMES = 0.05


def summarise(tally: Tally) -> Description:
    parts = list(tally.scenes.values())
    points = total(parts, "points").sum(axis=0)
    shown = ShownClasses(tally.header.label_set, points)
    edges = tally.settings["range_edges"]
    overall = _describe(parts, shown, edges)
    channels = {"points": training.channel_statistics(total_rows(parts, "moments"))}
    if tally.settings["pixels"]:
        channels["pixels"] = training.channel_statistics(total_rows(parts, "pixel_moments"))
    basis, (sensors, profiles) = basis_of(tally), measurements(tally)
    for source in basis["sources"]:
        source["sensor"] = sensors.get(source["name"])
    tiles = tiles_of(tally)
    grounds = {tile.scene.name: tile_ground(tile) for tile in tiles}
    # Shards from an earlier release were not surveyed, and the rest would pass for the whole.
    whole = 0 < len(tiles) == sum(not part.scene.scan for part in parts)
    return {
        "kind": "description",
        **shown.heading(),
        "voxel_size": tally.settings["voxel_size"],
        **basis,
        "total": {**overall, "ground": delivery_ground(tiles) if whole else None},
        "odd_tiles": odd_tiles(tiles) if whole else None,
        "scenes": {
            part.scene.name: {
                "source": part.scene.source.name,
                "split": part.scene.split,
                **_describe([part], shown, edges),
                "stretches": _stretches(part, shown),
                "scans": profiles.get(part.scene.name, []),
                "ground": grounds.get(part.scene.name),
            }
            for part in parts
        },
        "instances": instances.distributions(parts, shown),
        "coverage": _coverage(parts, shown, overall, tally.settings["voxel_size"]),
        "class_weights": training.class_weights(points, shown),
        "channels": channels,
    }


def _describe(parts: list[SceneTally], shown: ShownClasses, edges: list[float]) -> Totals:
    by_range, shares = total(parts, "points"), total(parts, "shares")
    by_class = by_range.sum(axis=0)
    labelled, valid = int(by_class[1:].sum()), int(by_class.sum())
    frames = sum(len(part.frames) for part in parts)
    everything, ranged_frames, instance_frames = total(parts, "frames").tolist()
    withheld = int(total_counts(parts, "withheld")[1].sum())
    ranges = None
    if all(part.scene.viewpoint is not None for part in parts):
        points_by_range = by_range[:, 1:].sum(axis=1) if ranged_frames == frames else None
        ranges = _ranges(edges, points_by_range, total(parts, "voxels_by_range"))
    return {
        "frames": frames,
        "points": labelled,
        "voxels": int(shares[0]),
        "all_points": everything,
        "invalid_points": everything - valid - withheld,
        "withheld_points": withheld,
        "unlabelled_points": valid - labelled,
        "unlabelled_share": as_json(ratio(valid - labelled, valid)),
        "class_points": shown.by_name(by_class[shown.numbers]),
        "class_shares": shown.by_name(by_class[shown.numbers] / labelled) if labelled else None,
        "descriptor": _descriptor(shares, shown),
        "instance_frames": instance_frames,
        "instances_per_frame": instances.per_frame(parts, shown, instance_frames),
        "range": ranges,
    }


def _descriptor(shares: Array, shown: ShownClasses) -> dict[str, float] | None:
    return shown.by_name(shares[shown.numbers] / SHARE_UNIT / shares[0]) if shares[0] else None


def _ranges(edges: list[float], points: Array | None, voxels: Array) -> Ranges:
    def cumulative(counts: Array) -> list[float | None]:
        return as_json(ratio(counts.cumsum(), counts.sum()))

    return {
        "edges": edges,
        "points": None if points is None else points.tolist(),
        "cumulative_point_share": None if points is None else cumulative(points),
        "voxels": voxels.tolist(),
        "cumulative_voxel_share": cumulative(voxels),
    }


def _stretches(part: SceneTally, shown: ShownClasses) -> list[Stretch]:
    """Contiguous runs of the scene's labelled frames, which `distance` takes its noise from."""
    rows = part.rows("shares")
    labelled = np.flatnonzero(rows[:, 0])
    runs = np.array_split(labelled, min(STRETCHES, len(labelled))) if len(labelled) > 1 else []
    return [
        {
            "first": part.frames[run[0]],
            "last": part.frames[run[-1]],
            "frames": len(run),
            "voxels": int(rows[run, 0].sum()),
            "descriptor": _descriptor(rows[run].sum(axis=0), shown),
        }
        for run in runs
    ]


def _coverage(
    parts: list[SceneTally], shown: ShownClasses, overall: Totals, voxel_size: float
) -> dict[str, Coverage]:
    """For each class: how widely it occurs, and why it is thin if it is."""
    frames = total(parts, "class_frames")
    scenes = np.add.reduce([part.sums["class_frames"] > 0 for part in parts])
    objects = instances.distinct_objects(parts, len(frames))
    labelled_frames = sum(np.count_nonzero(part.rows("shares")[:, 0]) for part in parts)
    labelled_scenes = sum(bool(part.sums["shares"][0]) for part in parts)
    richest = places.whereabouts(parts, shown.numbers, voxel_size)
    coverage: dict[str, Coverage] = {}
    for number, name, most_in in zip(shown.numbers, shown.names, richest, strict=True):
        points, distinct = overall["class_points"][name], int(objects[number]) or None
        reasons = {
            f"under {_SMALL_SHARE:.1%} of points": points < _SMALL_SHARE * overall["points"],
            f"in under {_FEW_FRAMES:.0%} of frames": frames[number] < _FEW_FRAMES * labelled_frames,
            "in one scene": scenes[number] == 1 < labelled_scenes,
            f"under {_FEW_OBJECTS} objects": distinct and distinct < _FEW_OBJECTS,
        }
        thin = [reason for reason, holds in reasons.items() if holds]
        coverage[name] = {
            "points": points,
            "frames": int(frames[number]),
            "scenes": int(scenes[number]),
            "objects": distinct,
            "thin": thin if points else ["absent"],
            "most_in": most_in if points else None,
        }
    return coverage
