"""A description's tables, and its values for a training config."""

import json
import textwrap
from typing import Any

from lidartools.core.tally import Summary
from lidartools.ops.describe.tally import DEFAULT_EDGES
from lidartools.render.results.delivery import frame_words
from lidartools.render.table import Style, Table, bin_name

#: The scenes are shown beside the classes if the two tables have no more rows than this.
_ROWS_ON_A_SCREEN = 24


def scenes(summary: Summary) -> Table:
    keys = ("frames", "points", "voxels", "unlabelled_share", "invalid_points")
    listing = list(summary["scenes"].items())
    if len(listing) > 1:
        listing.append(("total", summary["total"]))
    is_short = len(listing) + len(summary["classes"]) <= _ROWS_ON_A_SCREEN
    has_scans = not all(scene.get("ground") for scene in summary["scenes"].values())
    only_table = not (summary["total"]["points"] or summary["total"].get("ground"))
    return Table(
        "Scenes",
        [("scene", "text"), ("split", "text"), ("frames", "count"), ("labelled points", "count"),
         ("voxels", "count"), ("unlabelled", "share"), ("invalid", "count")],
        [
            [name, scene.get("split"), *(scene[key] for key in keys)]
            for name, scene in listing
        ],
        main=only_table or (has_scans and is_short),
    )  # fmt: skip


def classes(summary: Summary) -> Table:
    total = summary["total"]
    shares, largest = total["descriptor"], max(total["descriptor"].values())
    return Table(
        "Classes",
        [
            ("class", "text"),
            ("frames", "count"),
            ("points", "count"),
            ("by point", "share"),
            ("by voxel", "share"),
            ("", "bar"),
        ],
        [
            [
                name,
                summary["coverage"][name]["frames"],
                points,
                total["class_shares"][name],
                shares[name],
                shares[name] / largest,
            ]
            for name, points in total["class_points"].items()
        ],
        f"Shares by voxel ({summary['voxel_size']:g} m) are the scene descriptor.",
        main=True,
    )


def coverage(summary: Summary) -> Table:
    return Table(
        "What holds each class",
        [
            ("class", "text"),
            ("frames", "count"),
            ("scenes", "count"),
            ("objects", "count"),
            ("thin", "text"),
        ],
        [
            [name, found["frames"], found["scenes"], found["objects"], "; ".join(found["thin"])]
            for name, found in summary["coverage"].items()
        ],
        "An object is counted once in a scene, however many frames see it.",
    )


def places(summary: Summary, names: list[str]) -> list[Table]:
    """Results of earlier releases name no frames."""
    coverage = summary["coverage"]
    body = [
        [name, coverage[name]["points"], frame_words(summary, coverage[name]["most_in"])]
        for name in names
        if coverage[name].get("most_in")
    ]
    columns: list[tuple[str, Style]] = [("class", "text"), ("points", "count"), ("most in", "text")]
    return [Table("Where to see the thin classes", columns, body)] if body else []


def descriptors(summary: Summary) -> Table:
    scenes = {
        name: scene["descriptor"]
        for name, scene in summary["scenes"].items()
        if scene["descriptor"]
    }
    return Table(
        "Scene descriptors, in percent of voxels",
        [("scene", "text"), *((name, "number") for name in summary["classes"])],
        [[name, *(100 * share for share in shares.values())] for name, shares in scenes.items()],
    )


def ranges(summary: Summary) -> Table:
    ranges = summary["total"]["range"]
    edges, unknown = ranges["edges"], [None] * len(ranges["edges"])
    columns = [
        values or unknown
        for kind in ("point", "voxel")
        for values in (ranges[f"{kind}s"], ranges[f"cumulative_{kind}_share"])
    ]
    return Table(
        "Labelled points and voxels by range",
        [
            ("range (m)", "text"),
            ("points", "count"),
            ("cumulative", "share"),
            ("voxels", "count"),
            ("cumulative", "share"),
        ],
        [
            [bin_name(low, high), *values]
            for low, high, *values in zip(edges, [*edges[1:], None], *columns, strict=True)
        ],
        # Other edges come from --range-edges, and a map has ranges only with --origin.
        main=edges != list(DEFAULT_EDGES) or bool(summary["total"].get("ground")),
    )


def instances(summary: Summary) -> Table:
    frames = summary["total"]["instance_frames"]
    return Table(
        "Instances",
        [("class", "text"), ("instances", "count"), ("per frame", "number"), ("most", "count"),
         ("median points", "count"), ("under 120", "share")],
        [
            [name, found["count"], found["count"] / frames, len(found["frames_by_count"]) - 1,
             found["median_points"], found["share_under_120"]]
            for name, found in summary["instances"].items()
        ],
    )  # fmt: skip


def channels(summary: Summary) -> Table:
    """For a description that has pixels, which takes --pixels or a range image."""
    over = summary["channels"]
    return Table(
        "Channels",
        [("", "text"), *((name, "score") for name in over["points"]["order"])],
        [
            [f"{measure} over {name}", *values[measure]]
            for name, values in over.items()
            for measure in ("mean", "deviation")
        ],
        main=True,
    )


def config(summary: Summary) -> str:
    def line(key: str, values: Any, digits: int = 4) -> str:
        rounded = [None if value is None else round(value, digits) for value in values]
        return textwrap.fill(
            f"{key}: {json.dumps(rounded)}", 80, subsequent_indent="    ", break_on_hyphens=False
        )

    lines = []
    if summary["class_weights"]:
        lines.append("# Class weights, in the order of the classes, without the ignored one")
        lines += [
            line(f"weights_{name}", weights.values())
            for name, weights in summary["class_weights"].items()
        ]
    for over, channels in summary["channels"].items():
        if any(value is not None for value in channels["mean"]):
            what = "valid points" if over == "points" else "filled pixels"
            lines.append(f"# {', '.join(channels['order'])}, over {what}")
            lines += [line(f"{over}_{name}", channels[name]) for name in ("mean", "deviation")]
    return "\n".join(lines)
