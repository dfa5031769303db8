"""A description as tables and findings."""

import json
import textwrap
from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.describe.shape import Description
from lidartools.ops.describe.summary import summarise
from lidartools.ops.sensor.sample import keep_only_sample
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import sensors
from lidartools.render.table import Page, Table, bin_name

_MOSTLY_UNLABELLED = 0.5


def is_labelled(total: Summary) -> bool:
    return bool(total["descriptor"] and total["class_shares"])


def page(summary: Summary) -> Page:
    total = summary["total"]
    title = (
        f"{plural(len(summary['scenes']), 'scene')}, {plural(total['frames'], 'frame')}, "
        f"{plural(total['all_points'], 'point')}; label set {summary['label_set']}"
    )
    tables = [_scenes(summary)]
    if is_labelled(total):
        tables += [_classes(summary), _coverage(summary), _descriptors(summary)]
        if total["range"]:
            tables.append(_ranges(total["range"]))
        if summary["instances"]:
            tables.append(_instances(summary))
    tables += sensors.tables(summary)
    findings = _findings(summary) + sensors.findings(summary)
    return Page(title, basis_notes(summary), tables, findings, _config(summary))


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each class of each scene, and of the total, whose scene is empty."""
    head = "scene source split class points point_share voxel_share instances_per_frame"
    return [head.split()] + [
        [
            name,
            scene.get("source"),
            scene.get("split"),
            class_name,
            points,
            *(
                (scene[key] or {}).get(class_name)
                for key in ("class_shares", "descriptor", "instances_per_frame")
            ),
        ]
        for name, scene in [*summary["scenes"].items(), (None, summary["total"])]
        for class_name, points in scene["class_points"].items()
    ]


def _scenes(summary: Summary) -> Table:
    keys = ("frames", "points", "voxels", "unlabelled_share", "invalid_points")
    listing = list(summary["scenes"].items())
    if len(listing) > 1:
        listing.append(("total", summary["total"]))
    return Table(
        "Scenes",
        [("scene", "text"), ("split", "text"), ("frames", "count"), ("labelled points", "count"),
         ("voxels", "count"), ("unlabelled", "share"), ("invalid", "count")],
        [
            [name, scene.get("split"), *(scene[key] for key in keys)]
            for name, scene in listing
        ],
    )  # fmt: skip


def _classes(summary: Summary) -> Table:
    total = summary["total"]
    shares, largest = total["descriptor"], max(total["descriptor"].values())
    return Table(
        "Classes",
        [
            ("class", "text"),
            ("points", "count"),
            ("by point", "share"),
            ("by voxel", "share"),
            ("", "bar"),
        ],
        [
            [name, points, total["class_shares"][name], shares[name], shares[name] / largest]
            for name, points in total["class_points"].items()
        ],
        f"Shares by voxel ({summary['voxel_size']:g} m) are the scene descriptor.",
    )


def _coverage(summary: Summary) -> Table:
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


def _descriptors(summary: Summary) -> Table:
    scenes = {
        name: scene["descriptor"]
        for name, scene in summary["scenes"].items()
        if scene["descriptor"]
    }
    return Table(
        "Scene descriptors, in percent of voxels",
        [("scene", "text"), *((name, "number") for name in summary["classes"])],
        [[name, *(100 * share for share in shares.values())] for name, shares in scenes.items()],
        optional=True,
    )


def _ranges(ranges: Summary) -> Table:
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
    )


def _instances(summary: Summary) -> Table:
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


def _config(summary: Summary) -> str:
    def line(key: str, values: Any, digits: int = 4) -> str:
        rounded = [None if value is None else round(value, digits) for value in values]
        return textwrap.fill(
            f"{key}: {json.dumps(rounded)}", 80, subsequent_indent="    ", break_on_hyphens=False
        )

    lines = []
    if summary["class_weights"]:
        lines.append("# Class weights, in the order of the classes above, without the ignored one")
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


def _findings(summary: Summary) -> list[str]:
    total = summary["total"]
    if not is_labelled(total):
        return [
            "No point has a label. If the file holds some, name them with --label-field or "
            "--columns."
        ]
    leader = max(total["descriptor"], key=total["descriptor"].get)
    findings = [
        f"The largest class is {leader}, with {total['descriptor'][leader]:.1%} of voxels and "
        f"{total['class_shares'][leader]:.1%} of labelled points."
    ]
    ranges = total["range"]
    if ranges and ranges["cumulative_point_share"] and len(ranges["edges"]) > 1:
        points, voxels = (ranges[f"cumulative_{kind}_share"][0] or 0 for kind in ("point", "voxel"))
        findings.append(
            f"{points:.0%} of labelled points, and {voxels:.0%} of voxels, lie within "
            f"{ranges['edges'][1]:g} m of the sensor."
        )
    coverage = summary["coverage"]
    if absent := [name for name, found in coverage.items() if not found["points"]]:
        findings.append(f"No point is labelled {listed(absent, 12)}.")
    thin = sorted(
        (name for name, found in coverage.items() if found["thin"] and found["points"]),
        key=total["class_points"].get,
    )
    if thin:
        findings.append(f"Thin classes, with the fewest points first: {listed(thin, 12)}.")
    if single := [name for name, found in coverage.items() if found["objects"] == 1]:
        findings.append(f"All instances are one and the same object for {listed(single)}.")
    if instances := summary["instances"].values():
        count = sum(found["count"] for found in instances)
        small = sum(found["count"] * found["share_under_120"] for found in instances)
        findings.append(
            f"{small / count:.0%} of the {plural(count, 'instance')} have fewer than 120 points."
        )
    bare = [
        name
        for name, s in summary["scenes"].items()
        if (s["unlabelled_share"] or 0) > _MOSTLY_UNLABELLED
    ]
    if bare:
        findings.append(f"Most points are unlabelled in {listed(bare)}.")
    if total["invalid_points"]:
        findings.append(
            f"{plural(total['invalid_points'], 'invalid point')} (not finite, or at the "
            "sensor) enter no statistic."
        )
    if withheld := total.get("withheld_points"):
        findings.append(f"{plural(withheld, 'withheld point')} enter no statistic.")
    return findings


def _figures(summary: Summary) -> list[Any]:
    from lidartools.render.figures.description import figures

    return figures(summary)


KIND = Kind(
    name="description",
    heading="What the data holds",
    shape=Description,
    summarise=summarise,
    tidy=keep_only_sample,
    empty={"classes": [], "total": {"frames": 0}, "scenes": {}},
    later_keys={"passed_over": []},
    page=page,
    rows=rows,
    figures=_figures,
)
