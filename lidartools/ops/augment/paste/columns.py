"""Writing pasted objects into a scan's columns, in the order in which their rays were fired."""

import math

import numpy as np

from lidartools.core.content import Array, Block, concatenate, length
from lidartools.core.labels import NO_ID
from lidartools.core.scene import Provenance, Scene
from lidartools.ops.augment.normals import normal_columns, turned
from lidartools.ops.augment.paste.order import Places, StoredOrder
from lidartools.ops.augment.paste.placing import Pasted
from lidartools.ops.augment.paste.rays import Rays, Scan
from lidartools.ops.augment.points import take
from lidartools.ops.augment.step import BEAM, Draw
from lidartools.ops.sweeps import TIME_NAMES

#: Columns that tell of the ray and not of what it met, without case or underscores.
_OF_RAYS = {
    *TIME_NAMES.split(), BEAM, "ring", "firing", "azimuth", "elevation", "scanangle",
    "scananglerank", "scannerchannel", "scandirectionflag", "pointsourceid",
}  # fmt: skip
_RANGES = {"range", "distance"}
#: KITTI's files hold no higher instance id.
_HIGHEST_ID = 2**16 - 1


def with_objects(draw: Draw, points: Block, scan: Scan, objects: list[Pasted]) -> Block:
    """Each object's points replace those that its rays had, or join them if they had none."""
    of_surfaces = [name for name in points if _plain(name) not in _OF_RAYS]
    surfaces = [_surface(draw, pasted, points, of_surfaces) for pasted in objects]
    if "instance" in points:
        _number_instances(draw, objects, surfaces, points["instance"])
    rays = Rays(*map(np.concatenate, zip(*(pasted.rays for pasted in objects), strict=True)))
    order = StoredOrder(scan)
    places = order.places(rays)
    added = concatenate(surfaces)
    added |= {name: _when_fired(points[name], places) for name in points.keys() - added.keys()}
    added[BEAM] = scan.beam[rays.row]
    swallowed = np.concatenate([pasted.swallowed for pasted in objects])
    if not order.organised:
        return _inserted(points, added, places.place, np.append(swallowed, rays.row[rays.returned]))

    # Every ray keeps its row. One that now returns nothing looks like the others that did not.
    result = {name: values.copy() for name, values in points.items()}
    blank, has_room = scan.beam.argmin(), np.isfinite(places.place)
    for name in (*of_surfaces, BEAM):
        result[name][swallowed] = points[name][blank]
    for name, values in added.items():
        result[name][places.start[has_room]] = values[has_room]
    return result


def _inserted(points: Block, added: Block, places: Array, gone: Array) -> Block:
    kept = np.ones(length(points), bool)
    kept[gone] = False
    rows, order = np.flatnonzero(kept), np.argsort(places, kind="stable")
    positions = np.searchsorted(rows, places[order])
    result = take(points, np.insert(rows, positions, 0))
    for name, values in added.items():
        result[name][positions + np.arange(len(order))] = values[order]
    return result


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _when_fired(values: Array, places: Places) -> Array:
    """A column at the moment that each ray was fired. Time stamps are too long for floats."""
    start, end = values[places.start], values[places.end]
    if values.ndim > 1:
        return start
    if values.dtype.kind == "f":
        return start + (end - start) * places.share
    start, end = start.astype(np.int64), end.astype(np.int64)
    return start + np.rint((end - start) * places.share).astype(np.int64)


def _surface(draw: Draw, pasted: Pasted, points: Block, names: list[str]) -> Block:
    """The donor's values, in the terms of the scan that takes them. Zeros where it has none."""
    donor, scene, count = pasted.donor, draw.frame.scene, len(pasted.source)
    found = {
        name: donor.points[name].take(pasted.source, axis=0)
        if name in donor.points and donor.points[name].shape[1:] == points[name].shape[1:]
        else np.zeros((count, *points[name].shape[1:]), points[name].dtype)
        for name in names
    }
    if "intensity" in found and scene.intensity_scale and donor.scene.intensity_scale:
        found["intensity"] = found["intensity"] * (
            scene.intensity_scale / donor.scene.intensity_scale
        )
    if "rgb" in found:
        found["rgb"] = np.rint(found["rgb"] * (scene.rgb_scale / donor.scene.rgb_scale))
    if "raw_label" in found:
        found["raw_label"] = _raw_ids(found, donor.scene.source, scene.source)
    rays, reach = pasted.rays, pasted.reach
    x, y = reach * np.cos(rays.azimuth), reach * np.sin(rays.azimuth)
    xyz = np.column_stack([x, y, rays.z_at(reach)])
    for name in (name for name in names if _plain(name) in _RANGES and found[name].ndim == 1):
        before = np.linalg.norm(donor.scene.from_sensor(found["xyz"]), axis=1)
        found[name] = found[name] * (np.linalg.norm(xyz, axis=1) / before)
    found["xyz"] = _in_scene(xyz, scene)
    return turned(found, _turn(pasted)) if normal_columns(names) else found


def _turn(pasted: Pasted) -> Array:
    """From a direction in the donor's scan to one in this scan."""
    side = pasted.site.side
    angle = pasted.site.bearing - side * pasted.donor.bearing
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin * side, 0], [sin, cos * side, 0], [0, 0, 1]])


def _in_scene(xyz: Array, scene: Scene) -> Array:
    assert scene.units and scene.viewpoint is not None
    return (xyz + scene.viewpoint) / scene.units


def _raw_ids(found: Block, theirs: Provenance, ours: Provenance) -> Array:
    """An id is kept if it means the same here. Otherwise it is this dataset's for the class."""
    ids = found["raw_label"].copy()
    for raw_id, number in set(zip(ids.tolist(), found["label"].tolist(), strict=True)):
        if theirs.label_set.name != ours.label_set.name or ours.classes.get(raw_id) != number:
            fitting = (own for own, its_class in ours.classes.items() if its_class == number)
            ids[found["label"] == number] = next(fitting, NO_ID)
    return ids


def _number_instances(
    draw: Draw, objects: list[Pasted], surfaces: list[Block], present: Array
) -> None:
    """Objects of countable classes, and any that had an id, get one that the scan does not use."""
    ids = max(int(present.max()), 0) + 1 + np.arange(len(objects))
    if ids[-1] > _HIGHEST_ID >= ids[0] - 1:
        ids = np.concatenate([np.setdiff1d(np.arange(1, _HIGHEST_ID), present), ids])
    for pasted, surface, new in zip(objects, surfaces, ids, strict=False):
        entry = draw.header.label_set.classes[pasted.donor.points["label"][0] - 1]
        counted = entry.thing or surface["instance"].any()
        surface["instance"] = np.where(counted & (pasted.source < pasted.donor.own), new, 0)
