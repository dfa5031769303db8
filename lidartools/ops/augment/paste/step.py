"""The step that pastes objects from a bank."""

from collections.abc import Mapping, Sequence

import numpy as np

from lidartools.core.content import Block
from lidartools.core.errors import DataError
from lidartools.core.frame import Frame
from lidartools.ops.augment.beams import need_sensor
from lidartools.ops.augment.paste.bank import without_withheld_labels
from lidartools.ops.augment.paste.columns import with_objects
from lidartools.ops.augment.paste.donor import Donor, Stock
from lidartools.ops.augment.paste.placing import Placer, draw_by_weight
from lidartools.ops.augment.paste.rays import FEWEST_RETURNS, Scan
from lidartools.ops.augment.splits import split_of
from lidartools.ops.augment.step import BEAM, Draw, Step

#: For each split, the stock of each class by its name. Frames of any split may take from `None`.
Bank = Mapping[str | None, Mapping[str, Stock]]
#: The donors that are tried for one object.
_DONORS = 2


def check_scan(frame: Frame, option: str) -> None:
    need_sensor(frame, option)
    frame.need("label", f"{option} needs them, to tell objects and ground. Select labelled frames.")


class Paste(Step):
    needs = frozenset({"xyz", "label", "withheld", BEAM})

    def __init__(self, words: str, bank: Bank, counts: Mapping[str, int]) -> None:
        """`counts` has the most objects of each class that a scan gets."""
        self.words, self._bank, self._counts = words, bank, counts
        #: For each split, the columns that all its donors have.
        self._columns = {
            split: set.intersection(*(set(d.points) for s in stocks.values() for d in s.donors))
            for split, stocks in bank.items()
            if stocks
        }

    def check(self, frame: Frame) -> None:
        check_scan(frame, "--paste")
        offered = self._columns.get(self._split(frame), frame.columns)
        if lacking := sorted(frame.columns & {"intensity", "rgb"} - offered):
            raise DataError(
                f"{frame.key} has {lacking[0]}, and some of the objects to paste have none. "
                "Give frames that have it to --paste-from."
            )

    def lenders(self, draw: Draw) -> Sequence[int]:
        return sorted({n for _, donors in self._wanted(draw) for d in donors for n in d.lenders})

    def apply(self, draw: Draw, points: Block) -> Block:
        wanted = self._wanted(draw)
        if not wanted or np.count_nonzero(points[BEAM] >= 0) < FEWEST_RETURNS:
            return points
        scan = Scan(draw.frame.scene, points)
        grounds = np.any([stock.grounds for stock, _ in wanted], axis=0)
        label = without_withheld_labels(points)["label"]
        placer = Placer(scan, label, grounds, draw.random("paste"))
        placed = [placer.place(donors, stock.grounds) for stock, donors in wanted]
        objects = [pasted for pasted in placed if pasted]
        return with_objects(draw, points, scan, objects) if objects else points

    def _split(self, frame: Frame) -> str | None:
        return None if None in self._bank else split_of(frame)

    def _wanted(self, draw: Draw) -> list[tuple[Stock, list[Donor]]]:
        """For each object, the donors to try. Classes take turns, since room may run out."""
        stocks, random = (
            self._bank.get(self._split(draw.frame), {}),
            draw.random("objects to paste"),
        )
        classes = [name for name in stocks if _has_id_for(draw, name)]
        wanted = []
        for name in classes:
            stock, count = stocks[name], self._counts[name]
            merits = np.array([1 / (0.3 + donor.flaws) for donor in stock.donors])
            choices = draw_by_weight(random, merits, count * _DONORS).reshape(count, _DONORS)
            for turn, donors in enumerate(choices):
                wanted.append((turn + random.random(), stock, [stock.donors[n] for n in donors]))
        return [(stock, donors) for _, stock, donors in sorted(wanted, key=lambda each: each[0])]


def _has_id_for(draw: Draw, name: str) -> bool:
    """Where datasets are mapped into one label set, each may lack some of its classes."""
    number = draw.header.label_set.names.index(name) + 1
    return (
        "raw_label" not in draw.frame.columns or number in draw.frame.scene.source.classes.values()
    )
