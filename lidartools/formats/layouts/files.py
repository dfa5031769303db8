"""Point-cloud files, alone or in folders. Each is a scene, unless a dataset groups them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

from lidartools.core.errors import DataError, log
from lidartools.core.source import Source
from lidartools.formats import clouds
from lidartools.formats.clouds.text import bare_width
from lidartools.formats.dataset import Dataset, built_in_datasets
from lidartools.formats.folders import walk
from lidartools.formats.layouts import strays
from lidartools.formats.layouts.companions import label_files_beside
from lidartools.formats.layouts.equipment import borne_out
from lidartools.formats.layouts.listing import Listing
from lidartools.formats.reader import Reader
from lidartools.formats.ros.names import METADATA, is_bag


class Files(Reader):
    name = "files"
    looks_for = f"files that end in {' '.join(clouds.SUFFIXES)}"

    def recognises(self) -> bool:
        """A folder of clouds and bags is its clouds, unless it is a bag or a topic is named."""
        if (
            not any(map(is_bag, self._present))
            or self.reading.stated.get("format") in clouds.FORMATS
        ):
            return True
        if "topic" in self.reading.stated or METADATA in self._present:
            return False
        if not any(clouds.reads(name, None) for name in self._without_notes(self._present)):
            return False
        log.warning("%s holds bags too: name one, or read them all with --from bags", self.path)
        return True

    def list_frames(self) -> Source:
        known = self.stated or self._recognised_dataset()
        dataset = known or Dataset.unknown(self.path)
        names = self._clouds_of(dataset)
        assumed = f"{dataset.title}, from its file names" if known and not self.stated else ""
        if not known and names and all(name.endswith(".pcd.bin") for name in names):
            usual = next(each for each in built_in_datasets() if each.name == "nuscenes")
            dataset = replace(
                dataset, sensor=usual.sensor, intensity_scale=usual.intensity_scale, presumed=True
            )
            assumed = "scans as nuScenes has them, from the ending .pcd.bin"
        present = self._present
        if self._alone and names:
            present = label_files_beside(self.path, dataset)
        drive = bool(names) and bool(self.reading.take("drive") or "poses" in self.reading.stated)
        listing = Listing(self._root, names, present, dataset, self.reading, drive)
        return borne_out(listing.source(assumed), dataset, self.reading)

    @cached_property
    def _alone(self) -> bool:
        return not self.path.is_dir()

    @cached_property
    def _root(self) -> Path:
        return self.path.parent if self._alone else self.path

    @cached_property
    def _present(self) -> list[str]:
        return [self.path.name] if self._alone else walk(self._root)

    @cached_property
    def _resolved(self) -> list[Path]:
        base = self._root.resolve()
        return [base / name for name in self._present]

    def _matching(self, patterns: tuple[str, ...]) -> list[str]:
        """The files whose paths end in one of the patterns."""
        pairs = zip(self._present, self._resolved, strict=True)
        return [name for name, path in pairs if any(map(path.match, patterns))]

    def _clouds_of(self, dataset: Dataset) -> list[str]:
        if self._alone:
            labels = dataset.labels_beside and self.path.suffix == dataset.labels_beside
            return [] if labels else self._present
        if dataset.files:
            names = self._matching(dataset.files)
        else:
            names = [n for n in self._present if clouds.reads(n, self.reading.take("format"))]
        return self._without_notes(names)

    def _without_notes(self, names: list[str]) -> list[str]:
        if poses := self.reading.stated.get("poses"):
            own = Path(poses).resolve()
            names = [
                n for n in names if not (n.endswith(own.name) and own == (self._root / n).resolve())
            ]
        return [name for name in names if not strays.is_note(name)]

    def _recognised_dataset(self) -> Dataset | None:
        """The dataset whose file names are here, if there is just one."""
        if self.reading.take("format"):
            return None
        found = [d for d in self.datasets if self._matching(d.recognise) or self._has_labels_of(d)]
        if len(found) > 1:
            raise DataError(
                f"{self._root} holds files of {' and '.join(d.title for d in found)}. "
                "Give their folders as separate sources, or choose one with --from."
            )
        return found[0] if found else None

    def _has_labels_of(self, dataset: Dataset) -> bool:
        """Whether there are bare columns, as many as the dataset's, with its label files beside."""
        if not dataset.labels_beside:
            return False
        for name in self._matching(dataset.files):
            if (self._root / name).with_suffix(dataset.labels_beside).is_file():
                return bare_width(self._root / name) == len(dataset.columns)
        return False
