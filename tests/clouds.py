"""Random clouds with the awkward cases in, and frames that hand them over in awkward blocks."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st

from lidartools.core.content import Content, concatenate, in_blocks
from lidartools.core.frame import Frame
from lidartools.core.labels import LabelSet
from lidartools.core.scene import Provenance, Scene
from lidartools.core.source import Header, Source
from lidartools.ops.operation import add_layers

CLASSES = 5
LABEL_SET = LabelSet.from_ids(range(CLASSES))


@dataclass
class Cloud(Content):
    points: dict
    block: int
    scan: bool = True

    def __getitem__(self, column):
        return self.points[column]

    def blocks(self, columns):
        return in_blocks([{name: self.points[name] for name in columns}], self.block)

    @property
    def frame(self):
        scene = Scene("s", Provenance("test", "test", LABEL_SET, LABEL_SET.ids), scan=self.scan)
        return Frame(scene, "0", frozenset(self.points), lambda: self)

    @property
    def source(self):
        return Source(Header(LABEL_SET), [self.frame])

    def through(self, *ops):
        """The columns and the layers that operations give."""
        source = self.source
        for op in ops:
            source = add_layers(source, op)
        content = source.frames[0].open()
        points = concatenate(list(content.blocks(source.frames[0].columns)))
        return points, {name: content.layer(name) for name in source.header.layers}


@st.composite
def clouds(draw, invalid=True, maps=False, least=0):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = draw(
        st.sampled_from([n for n in (0, 1, 2, 33, 511, 512, 513, 1100, 1700) if n >= least])
    )
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    xyz = random.normal(size=(count, 3)) * [1, 1, 0.2] * draw(st.sampled_from([0.05, 3, 40]))
    # Runs of neighbours, exact repeats, and values on the edges of cells and pixels.
    xyz = xyz[np.sort(random.integers(0, max(count, 1), count))]
    xyz += random.normal(size=xyz.shape) * random.choice([0, 1e-8, 0.05], (count, 1))
    on_edges = random.random(count) < 0.2
    xyz[on_edges] = np.round(xyz[on_edges] * 2) / 2
    scan = not maps or draw(st.booleans())
    if not scan:
        xyz[random.random(count) < 0.9] += [6.3e5, -4.8e6, 100]
    if invalid:
        spoilt = random.random(count) < 0.05
        xyz[spoilt] = random.choice([[0, 0, 0], [np.nan, 1, 1], [1, -np.inf, 1]], spoilt.sum())
    intensity = random.random(count).astype(np.float32)
    xyz = xyz.astype(dtype)
    if draw(st.booleans()) and dtype == np.float32:
        scan_file = np.column_stack([xyz, intensity])
        xyz, intensity = scan_file[:, :3], scan_file[:, 3]

    def runs(high, kind):
        return random.integers(0, high, count)[
            np.sort(random.integers(0, max(count, 1), count))
        ].astype(kind)

    label = runs(CLASSES + 1, np.uint16)
    points = {
        "xyz": xyz,
        "intensity": intensity,
        "label": label,
        "raw_label": label.astype(np.int32) - 1,
        "instance": runs(4, np.int32),
        "prediction": runs(CLASSES + 1, np.uint16),
    }
    return Cloud(points, draw(st.sampled_from([7, 97, 512, 1025, 10**6])), scan)
