"""A frame as the named fields that point-cloud files hold."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lidartools.core.augmented import AUGMENTED
from lidartools.core.columns import OF_LAYERS, STANDARD, UNMATCHED, in_order
from lidartools.core.content import Array, Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.poses import transform
from lidartools.core.scene import Scene
from lidartools.core.source import Header
from lidartools.formats.clouds.facts import Facts, StoredField
from lidartools.formats.export.common import Ids

#: The columns behind each way of colouring, of which the first that a frame has is the default.
COLORS = {
    "source": {"rgb"},
    "label": {"label"},
    "prediction": {"prediction"},
    "error": {"label", "prediction"},
}
RGB = ("red", "green", "blue")
#: The column behind each role whose name differs from it.
COLUMN_OF_ROLE = {"label": "raw_label", "prediction": "raw_prediction"}

_AS_THEY_ARE = ("intensity", "ring", "firing", "confidence", "withheld")
_INSTANCES = ("instance", "predicted_instance")
_SCENE_FACTS = ("scan", "sensor", "origin", "intensity_scale", "units", "crs")
_CARRIED_EXTRAS = (
    "las_scale",
    "las_offset",
    "las_projection",
    "las_envelope",
    "deskewed",
    AUGMENTED,
)
#: Bytes. Larger extras would swell the header of a file that is not LAS.
_LARGEST_EXTRA = 2**16
#: The colours of points that are not scored, right, wrong, and unmatched.
_VERDICTS = np.array([(70, 70, 70), (170, 170, 170), (255, 40, 20), (255, 200, 0)])

Fields = dict[str, Array]


class Piece(NamedTuple):
    """Consecutive points."""

    #: x, y, z, the colours and each other role, under the role's name.
    roles: Fields
    #: The other columns, under the names that their files gave them.
    others: Fields
    #: The ids that the source's own labels had, whatever the classes are now.
    source_ids: Array | None = None


@dataclass(frozen=True)
class Target:
    """What a writer needs to know besides the points."""

    scene: Scene
    ids: Ids
    #: Collects, in words, what the format could not hold.
    lost: list[str]
    #: The colours that the user asked for, if any.
    color: str | None = None
    compress: bool = False

    def facts(self, roles: dict[str, str], others: list[StoredField]) -> Facts:
        label_set = self.ids.label_set
        known = not label_set.inferred and bool(roles.keys() & {"label", "prediction"})
        scene = {name: getattr(self.scene, name) for name in _SCENE_FACTS}
        extras = {
            name: value
            for name, value in self.scene.extras.items()
            if name in _CARRIED_EXTRAS and len(json.dumps(value)) <= _LARGEST_EXTRA
        }
        return Facts(label_set if known else None, roles, others, scene, extras)

    def source_field(self, role: str) -> str:
        """What the source called the field that a role came from."""
        return self.scene.extras.get("fields", {}).get(COLUMN_OF_ROLE.get(role, role), "")


class FrameFields:
    """A frame's pieces, which can be read more than once."""

    def __init__(self, frame: Frame, header: Header, target: Target) -> None:
        frame.need("xyz", "A point-cloud file needs them.")
        offered = [name for name in COLORS if COLORS[name] <= frame.columns]
        if target.color not in (None, *offered):
            needs = ". Errors need labels and --predictions." if target.color == "error" else ""
            raise DataError(
                f"{frame.key} has no {target.color} colours. "
                f"It has: {', '.join(offered) or 'none'}{needs}"
            )
        #: By default the frame's own colours, or else those of its classes.
        self.color = target.color or next(iter(offered), None)
        self._frame, self._target, self._content = frame, target, frame.open()
        self._content.hold()
        self._names: dict[str, str] = {}
        for name in in_order(frame.columns, header.columns):
            if name == "probability" or name not in STANDARD:
                column = header.columns.get(name)
                field = column.field if column and column.field else name
                self._names[name] = name if field in self._names.values() else field
        # A CRS is true only of world coordinates.
        self._pose = frame.place().pose if frame.scene.crs else None
        if frame.place().pose is not None and self._pose is None:
            target.lost.append("poses")
        if "rgb" in frame.columns and self.color != "source":
            target.lost.append("its own colours")

    def pieces(self, brightest: int = 255) -> Iterator[Piece]:
        """`brightest` is the format's full colour channel, or 0 to leave colours out."""
        ids, colors = self._target.ids, _Colors(self._target, brightest)
        for block in self._content.blocks(self._frame.columns - OF_LAYERS):
            xyz = block["xyz"] if self._pose is None else transform(self._pose, block["xyz"])
            roles = dict(zip("xyz", xyz.T, strict=True))
            if self.color and brightest:
                roles |= zip(RGB, colors.of(block, self.color).T, strict=True)
            if "label" in block:
                roles["label"] = ids.labels(block)
            if "prediction" in block:
                roles["prediction"] = ids.predictions(block)
            roles |= {name: block[name] for name in _AS_THEY_ARE if name in block}
            roles |= {name: np.maximum(block[name], 0) for name in _INSTANCES if name in block}
            others = {field: block[name] for name, field in self._names.items()}
            yield Piece(roles, others, block.get("raw_label"))


class _Colors:
    def __init__(self, target: Target, brightest: int) -> None:
        self._target, self._brightest = target, brightest
        self._dtype = np.uint8 if brightest <= 255 else np.uint16
        #: The source's full channel, once its values have shown it.
        self._scale = 0

    def of(self, block: Block, color: str) -> Array:
        if color == "error":
            return (_VERDICTS * (self._brightest // 255)).astype(self._dtype)[_verdicts(block)]
        if color != "source":
            palette = _palette(self._target.ids.label_set) * (self._brightest // 255)
            return palette.astype(self._dtype)[block[color]]
        rgb, stated = block["rgb"], self._target.scene.rgb_scale
        if stated == self._brightest == 65535:
            return rgb
        if not self._scale and rgb.any():
            # Many files hold 8-bit colours in 16-bit fields, and text says nothing of its depth.
            deep = rgb.max() > 255
            self._scale = (stated if stated > 255 else 65535) if deep else min(stated, 255)
            if deep and self._brightest == 255 and (rgb % 256).any() and (rgb % 257).any():
                self._target.lost.append("colour beyond 8 bits")
        scaled = np.rint(rgb * (self._brightest / (self._scale or 255)))
        return scaled.clip(0, self._brightest).astype(self._dtype)


def _verdicts(block: Block) -> Array:
    """Each point's row of `_VERDICTS`."""
    label, prediction = block["label"], block["prediction"]
    unscored = (label == 0) | (block.get("withheld", 0) != 0)
    unmatched = (prediction == 0) & (block.get(UNMATCHED.name, 0) != 0)
    return np.select([unscored, label == prediction, unmatched], [0, 1, 3], 2)


def _palette(label_set: LabelSet) -> Array:
    return np.array([(80, 80, 80), *(entry.color for entry in label_set.classes)])
