"""The measured sensors of a description: as findings, as a table, and as YAML."""

from typing import Any

import yaml

from lidartools.core.errors import DataError, listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.sensor.layout import as_sensor, why_no_sensor
from lidartools.render.table import Section, Table, bin_name

_MOST_FINDINGS = 2


def measured(summary: Summary) -> dict[str, Any]:
    return {s["name"]: s["sensor"] for s in summary.get("sources", ()) if s.get("sensor")}


def sections(summary: Summary) -> list[Section]:
    told = [_finding(name, sensor) for name, sensor in measured(summary).items()]
    if not told:
        return []
    first, rest = told[:_MOST_FINDINGS], told[_MOST_FINDINGS:]
    return [Section("Sensors", first, _tables(summary), remarks=rest)]


def _finding(name: str, sensor: Summary) -> str:
    if sensor["mixed"]:
        return f"The scans of {name} are from different sensors. Describe its scenes one by one."
    if sensor["fov_up"] is None:
        return f"The first scans of {name} are too small or too large to show its sensor."
    view = f"from {sensor['fov_down']:g} to {sensor['fov_up']:g} degrees"
    if sensor["fov_horizontal"] < 360:
        view += f" over {sensor['fov_horizontal']:g} degrees of a turn"
    if sensor["beam_count"]:
        text = f"The sensor of {name} has {plural(sensor['beam_count'], 'beam')} {view}"
    elif sensor["fixed_beams"] is False:
        text = f"The sensor of {name} has no fixed beams: it traces a pattern {view}"
    else:
        text = (
            f"The points of {name} lie {view}, and show no fixed beams: the sensor has none, or "
            "its scans were thinned, shuffled, tilted or joined"
        )
    if sensor["columns"]:
        text += f", with {sensor['columns']:,} columns; {sensor['dropouts']:.0%} of its rays return"
        text += " nothing"
    if sensor["mount_height"] is None:
        return f"{text}. Its height is unknown, as no steady ground shows."
    return f"{text}. It is {sensor['mount_height']:.2f} m above the ground."


def _tables(summary: Summary) -> list[Table]:
    sensors = {name: sensor for name, sensor in measured(summary).items() if sensor["density"]}
    if not sensors:
        return []
    edges = next(iter(sensors.values()))["density"]["edges"]
    return [
        Table(
            "What each sensor returns",
            [("source", "text"), ("a scan", "count"), ("intensity 5%, 50%, 95%", "text"),
             *((bin_name(*edges[i : i + 2]), "number") for i in range(5))],
            [
                [name, s["returns"], _intensities(s), *s["density"]["per_square_metre"][:5]]
                for name, s in sensors.items()
            ],
            "By range in metres: a scan's returns for each square metre.",
        )
    ]  # fmt: skip


def _intensities(sensor: Summary) -> str | None:
    if not sensor["intensity"]:
        return None
    return ", ".join(f"{value:.4g}" for value in sensor["intensity"]["quantiles"][0:5:2])


def as_yaml(summary: Summary) -> str:
    """The one sensor of a description, as --sensor loads it."""
    sensors = measured(summary) if summary["kind"] == "description" else {}
    if not sensors or "shard" in summary:
        raise DataError(
            "a .yaml file holds a measured sensor, which only a whole description of scans has"
        )
    if len(sensors) > 1:
        raise DataError(f"a .yaml file holds one sensor. Describe just one of {listed(sensors)}.")
    ((name, layout),) = sensors.items()
    if why := why_no_sensor(layout):
        raise DataError(f"{name} gives no sensor to save: {why}. Save the description as .json.")
    sensor = as_sensor(layout)
    record = {"about": f"Measured from {name}.", **vars(sensor), "beams": list(sensor.beams)}
    return yaml.safe_dump(record, sort_keys=False, default_flow_style=None)
