"""What a model's training frames were like, and how another frame departs from them."""

from typing import NamedTuple

import numpy as np

from lidartools.core.content import Block
from lidartools.core.scene import Scene
from lidartools.learn.contents import Contents
from lidartools.ops.sensor.differences import BRIGHTNESS, DEGREES, METRES
from lidartools.ops.sensor.profile import profile_of
from lidartools.ops.sensor.returns import returns_of
from lidartools.store.models import Domain


class _Measure(NamedTuple):
    words: str
    form: str
    #: A value departs if it lies this far outside the training values, plus this share of them.
    margin: float
    share: float = 0


_MEASURES = {
    "lowest": _Measure("the lowest elevation", "{:.0f} degrees", DEGREES / 2),
    "highest": _Measure("the highest elevation", "{:.0f} degrees", DEGREES / 2),
    "mount_height": _Measure("the sensor's height", "{:.2f} m", METRES * 0.8),
    "returns": _Measure("the number of returns", "{:,.0f}", 0, 0.4),
    "intensity": _Measure("the median intensity", "{:.2f}", BRIGHTNESS * 0.8),
}
#: A map's values may fill a hundredth of their scale, so only their ratios say anything.
_MAP_MEASURES = {
    "density": _Measure("the number of points to a square metre", "{:.3g}", 0, 1.5),
    "map_intensity": _Measure("the median intensity", "{:.2g}", 0, 2),
    "brightness": _Measure("the median brightness of its colours", "{:.2g}", 0, 4),
    "nir": _Measure("the median near infrared", "{:.2g}", 0, 4),
}
#: A smaller map may be a sliver or a puddle, which says nothing of its survey.
_ENOUGH_POINTS = 1000


def kind_of(scene: Scene) -> str:
    return "map" if scene.viewpoint is None else "scan"


def measures_of(scene: Scene, first: Block) -> dict[str, float]:
    """From a frame's first block, with just the columns that the model reads."""
    profile = profile_of(returns_of(scene, first)) if kind_of(scene) == "scan" else None
    if profile is None:
        return {}
    found = {key: profile.get(key) for key in _MEASURES}
    if (quantiles := profile["intensity_quantiles"]) and scene.intensity_scale:
        found["intensity"] = quantiles[2] / scene.intensity_scale
    return {key: value for key, value in found.items() if isinstance(value, int | float)}


def measures_of_map(scene: Scene, contents: Contents) -> dict[str, float]:
    if kind_of(scene) == "scan" or contents.points < _ENOUGH_POINTS or not contents.density:
        return {}
    found = {"density": contents.density}
    for key in _MAP_MEASURES:
        if (name := key.removeprefix("map_")) in contents.sample:
            found[key] = float(np.median(np.abs(contents.sample[name])))
    return found


def domain_of(scenes: list[Scene], frames: list[dict[str, float]]) -> Domain:
    keys = _MEASURES | _MAP_MEASURES
    values = {key: own for key in keys if (own := [f[key] for f in frames if key in f])}
    return {
        "kinds": sorted(set(map(kind_of, scenes))),
        "least": {key: min(own) for key, own in values.items()},
        "greatest": {key: max(own) for key, own in values.items()},
    }


def joined(domains: list[Domain]) -> Domain:
    """The domain of a model that was trained on the frames of them all."""
    ends = [measures for domain in domains for measures in (domain["least"], domain["greatest"])]
    kinds = {kind for domain in domains for kind in domain["kinds"]}
    return {**domain_of([], ends), "kinds": sorted(kinds)}


def departures(domain: Domain, scene: Scene, measures: dict[str, float]) -> dict[str, str]:
    """Each way in which a frame lies outside the domain, in words."""
    if (kind := kind_of(scene)) not in domain["kinds"]:
        return {"kind": f"it is a {kind}, and the model saw none"}
    found = {}
    for key, value in measures.items():
        if key not in domain["least"].keys() & domain["greatest"].keys():
            continue
        least, greatest = domain["least"][key], domain["greatest"][key]
        words, form, margin, share = (_MEASURES | _MAP_MEASURES)[key]
        # Upper beams may meet only sky, which says nothing of the sensor.
        below = key != "highest" and value < least / (1 + share) - margin
        if below or value > greatest * (1 + share) + margin:
            span = " to ".join(dict.fromkeys(map(form.format, (least, greatest))))
            found[key] = f"{words} is {form.format(value)}, against {span}"
    return found
