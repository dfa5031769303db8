"""A description as a page: its findings, each beside the tables and figures that show it."""

from typing import Any

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.describe.shape import Description
from lidartools.ops.describe.summary import summarise
from lidartools.ops.sensor.sample import keep_only_sample
from lidartools.render.basis import basis_notes
from lidartools.render.kind import Kind
from lidartools.render.results import delivery, sensors
from lidartools.render.results import description_tables as tables
from lidartools.render.table import Page, Section

_MOSTLY_UNLABELLED = 0.5
#: Of the thin classes, so many are given with a frame to look in.
_MOST_PLACED = 2
_OF_GROUND = ("crs_name", "area", "density", "voids", "void_area", "unclassified_share")


def is_labelled(total: Summary) -> bool:
    return bool(total["descriptor"] and total["class_shares"])


def page(summary: Summary) -> Page:
    total = summary["total"]
    title = (
        f"{plural(len(summary['scenes']), 'scene')}, {plural(total['frames'], 'frame')}, "
        f"{plural(total['all_points'], 'point')}; label set {summary['label_set']}"
    )
    sections = [*delivery.sections(summary), _scenes(summary)]
    if is_labelled(total):
        sections += [_classes(summary), _thin_classes(summary)]
        if summary["instances"]:
            sections.append(_instances(summary))
        if total["range"]:
            sections.append(_range(summary))
    sections += sensors.sections(summary)
    if "pixels" in summary["channels"]:
        sections.append(Section("Channels", tables=[tables.channels(summary)]))
    return Page(title, basis_notes(summary), snippet=tables.config(summary), sections=sections)


def _scenes(summary: Summary) -> Section:
    total, findings = summary["total"], []
    # A tile that is nearly unclassified has been named already.
    named = set((summary.get("odd_tiles") or {}).get("unclassified", ()))
    bare = [
        name
        for name, scene in summary["scenes"].items()
        if (scene["unlabelled_share"] or 0) > _MOSTLY_UNLABELLED and name not in named
    ]
    if not is_labelled(total):
        findings.append(
            "No point has a label. If the file holds some, name them with --label-field or "
            "--columns."
        )
    elif bare:
        findings.append(f"Most points are unlabelled in {listed(bare)}.")
    if total["invalid_points"]:
        findings.append(
            f"{plural(total['invalid_points'], 'invalid point')} (not finite, or at the "
            "sensor) enter no statistic."
        )
    if withheld := total.get("withheld_points"):
        findings.append(f"{plural(withheld, 'withheld point')} enter no statistic.")
    shown = [tables.scenes(summary)]
    if is_labelled(total):
        shown.append(tables.descriptors(summary))
    return Section("Scenes", findings, shown, ["descriptors"])


def _classes(summary: Summary) -> Section:
    total = summary["total"]
    leader = max(total["descriptor"], key=total["descriptor"].get)
    finding = (
        f"The largest class is {leader}, with {total['descriptor'][leader]:.1%} of voxels and "
        f"{total['class_shares'][leader]:.1%} of labelled points."
    )
    return Section("Classes", [finding], [tables.classes(summary)], ["class-shares"])


def _thin_classes(summary: Summary) -> Section:
    coverage, findings = summary["coverage"], []
    if absent := [name for name, found in coverage.items() if not found["points"]]:
        findings.append(f"No point is labelled {listed(absent, 12)}.")
    thin = sorted(
        (name for name, found in coverage.items() if found["thin"] and found["points"]),
        key=lambda name: coverage[name]["points"],
    )
    if thin:
        told = [*(_with_place(summary, name) for name in thin[:_MOST_PLACED]), *thin[_MOST_PLACED:]]
        findings.append(f"Thin classes, with the fewest points first: {listed(told, 12)}.")
    shown = [tables.coverage(summary), *tables.places(summary, thin)]
    return Section("Thin classes", findings, shown, ["coverage"])


def _with_place(summary: Summary, name: str) -> str:
    found = summary["coverage"][name]
    details = plural(found["points"], "point")
    if found.get("most_in"):
        where = "most in" if found["frames"] > 1 else "in"
        details += f", {where} {delivery.frame_words(summary, found['most_in'])}"
    return f"{name} ({details})"


def _instances(summary: Summary) -> Section:
    instances = summary["instances"].values()
    count = sum(found["count"] for found in instances)
    small = sum(found["count"] * found["share_under_120"] for found in instances)
    findings = []
    if single := [name for name, found in summary["coverage"].items() if found["objects"] == 1]:
        findings.append(f"All instances are one and the same object for {listed(single)}.")
    share = small / max(count, 1)
    findings.append(f"{share:.0%} of the {plural(count, 'instance')} have fewer than 120 points.")
    figures = ["instance-sizes", "instances-in-frame", "instances-by-scene"]
    return Section("Instances", findings, [tables.instances(summary)], figures)


def _range(summary: Summary) -> Section:
    ranges, findings = summary["total"]["range"], []
    if ranges["cumulative_point_share"] and len(ranges["edges"]) > 1:
        points, voxels = (ranges[f"cumulative_{kind}_share"][0] or 0 for kind in ("point", "voxel"))
        findings.append(
            f"{points:.0%} of labelled points, and {voxels:.0%} of voxels, lie within "
            f"{ranges['edges'][1]:g} m of the sensor."
        )
    return Section("Range", findings, [tables.ranges(summary)], ["range"])


def rows(summary: Summary) -> list[list[Any]]:
    """A row for each class of each scene, and of the total, whose scene is empty."""
    head = [
        "scene",
        "source",
        "split",
        "class",
        "points",
        "point_share",
        "voxel_share",
        "instances_per_frame",
    ]
    of_ground = _OF_GROUND if delivery.tiles_in(summary) else ()
    table: list[list[Any]] = [[*head, *of_ground]]
    for name, scene in [*summary["scenes"].items(), (None, summary["total"])]:
        ground = [(scene.get("ground") or {}).get(key) for key in of_ground]
        # A map without classes still has a row.
        for class_name in scene["class_points"] or ([None] if of_ground else []):
            of_class = [
                (scene[key] or {}).get(class_name)
                for key in ("class_points", "class_shares", "descriptor", "instances_per_frame")
            ]
            table.append(
                [name, scene.get("source"), scene.get("split"), class_name, *of_class, *ground]
            )
    return table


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
