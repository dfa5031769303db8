"""The raw ids that go with new labels, and those that mean no label."""

from dataclasses import replace

import numpy as np

from lidartools.core.content import Array
from lidartools.core.errors import DataError
from lidartools.core.label_maps import raw_ids
from lidartools.core.labels import NO_ID, LabelSet
from lidartools.core.scene import Provenance, Scene

#: ASPRS's codes for "never classified" and "unclassified".
_UNCLASSIFIED = (0, 1)


def with_ids_for(current: LabelSet, scene: Scene) -> Scene:
    """A scene whose source had no label set takes the ids of the one in force."""
    if scene.source.label_set.ids:
        return scene
    has_ids = all(entry.id is not None for entry in current.classes)
    own = current if has_ids else current.numbered()
    return replace(scene, source=replace(scene.source, label_set=own, classes=own.ids))


class RawIds:
    def __init__(self, source: Provenance, current: LabelSet) -> None:
        self._source, self._current = source, current
        native = source.label_set
        ids = raw_ids(source, current)
        self._of_class = np.array(
            [self._stand_in(number) if own is None else own for number, own in enumerate(ids)],
            np.int32,
        )
        #: The id of a point without a label.
        self.none = int(self._of_class[0])
        self._unclassified = _UNCLASSIFIED if native.family == "asprs" else ()
        #: Ids of classes that --labels leaves out. Their points have a label all the same.
        self._set_aside = [i for i, n in native.ids.items() if n and not source.classes.get(i)]

    def _stand_in(self, number: int) -> int:
        """For a class of several ids: the one of its own name, or else the lowest."""
        members = sorted(i for i, n in self._source.classes.items() if n == number)
        if not (number and members):
            return NO_ID
        name, native = self._current.names[number - 1], self._source.label_set
        return next((i for i in members if name in native.names_of(i)), members[0])

    def of(self, classes: Array) -> Array:
        ids = self._of_class[classes]
        if len(lacking := classes[(ids == NO_ID) & (classes > 0)]):
            raise DataError(
                f"{self._source.name}: its label set ({self._source.label_set.name}) has no id "
                f"for the class {self._current.names[lacking[0] - 1]}. Give --label-set a YAML "
                "file with ids for every class."
            )
        return ids

    def instead_of(self, raw_id: int, number: int) -> int:
        """The id for a point whose class becomes `number`: a moving car becomes a moving truck."""
        usual = int(self.of(np.array([number]))[0])
        names = self._source.label_set.id_names
        qualifier, _, plain = names.get(raw_id, "").partition("-")
        if plain not in names.values():
            return usual
        wanted = f"{qualifier}-{names.get(usual)}"
        alike = (i for i, name in names.items() if name == wanted)
        return next((i for i in alike if self._source.classes.get(i) == number), usual)

    def are_labels(self, classes: Array, ids: Array) -> Array:
        labelled = classes > 0
        if self._set_aside:
            labelled |= np.isin(ids, self._set_aside)
        for raw_id in self._unclassified:
            labelled &= ids != raw_id
        return labelled
