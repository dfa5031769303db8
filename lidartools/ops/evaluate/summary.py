"""The scores of a tally, overall and broken down."""

from collections.abc import Collection, Iterator

import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.core.errors import listed
from lidartools.core.rules import RULES
from lidartools.core.tally import SceneTally, Tally, total, total_counts, total_rows
from lidartools.ops.evaluate import intervals
from lidartools.ops.evaluate.scores import headline, measure, on_one_list, score
from lidartools.ops.evaluate.segments import summarise_panoptic
from lidartools.ops.evaluate.shape import (
    Against,
    BinScores,
    FrameScores,
    Intervals,
    MatrixScores,
    Mistake,
    PartScores,
    SceneScores,
    Scores,
)
from lidartools.ops.evaluate.side_by_side import mean_over, shared_by_parts
from lidartools.ops.summaries import ShownClasses, as_json, basis_of

#: What was scored, where a scene does not say.
OWN_COLUMN = "the column prediction"
_CONFUSIONS = 10


def summarise(tally: Tally) -> Scores:
    return _Scorer(tally).summary()


class _Scorer:
    def __init__(self, tally: Tally) -> None:
        self._tally, self._settings = tally, tally.settings
        self._parts = list(tally.scenes.values())
        self._rule, self._unit = RULES[tally.settings["rule"]], tally.settings["unit"]
        self._side = len(tally.header.label_set) + 1
        names = ["outcomes", "other_outcomes"] if tally.settings["against"] else ["outcomes"]
        occurring = sum(total_rows(self._parts, name).sum(axis=(0, 1)) for name in names)
        self._shown = ShownClasses(tally.header.label_set, np.append(0, occurring))

    def summary(self) -> Scores:
        summary, settings = self._overall(), self._settings
        if "range" in settings["by"]:
            summary["by_range"] = self._binned("confusion", settings["range_edges"], self._unit)
        if "instance-size" in settings["by"]:
            summary["by_instance_size"] = self._binned("by_size", settings["size_edges"], 1)
        if "scene" in settings["by"]:
            summary["by_scene"] = self._scenes()
        if "frame" in settings["by"]:
            summary["by_frame"] = self._frames()
        if settings["border"]:
            border = self._matrix(*total_counts(self._parts, "border"))
            summary["border"] = score(border, RULES["bonnetal"], self._shown)
        if settings["panoptic"]:
            sums = total(self._parts, "panoptic")
            summary["panoptic"] = summarise_panoptic(sums, summary["iou"], self._shown)
        if settings["ci"] or settings["against"]:
            draws = self._draws("outcomes")
            summary["ci"] = self._intervals(draws)
            if settings["against"]:
                summary["against"] = self._against(draws, summary["sparse"])
        return summary

    def _overall(self) -> Scores:
        tally, settings, parts = self._tally, self._settings, self._parts
        confusion = self._matrix(*total_counts(parts, "confusion"))
        keys = "\n".join(f"{part.scene.name}/{name}" for part in parts for name in part.frames)
        seen = int(total(parts, "seen")) if "seen" in parts[0].sums else None
        return {
            "kind": "scores",
            **self._shown.heading(),
            "rule": settings["rule"],
            "voxel_size": settings["voxels"],
            "tags": settings["tags"],
            **basis_of(tally),
            "scored": self._scored("predicted_in"),
            "scenes": list(tally.scenes),
            "frames": sum(len(part.frames) for part in parts),
            "frames_digest": xxhash.xxh3_64_hexdigest(keys.encode(errors="replace")),
            "left_out": sorted(tally.remarks.get("left_out", ())),
            "missing": sorted(tally.remarks.get("missing", ())),
            "partial": bool(tally.remarks.get("missing")),
            "model": tally.header.layers.get("model"),
            "frames_seen_in_training": seen,
            **score(confusion, self._rule, self._shown, self._unit),
            "confusions": self._confusions(confusion // self._unit),
        }

    def _scored(self, key: str) -> str:
        return listed(dict.fromkeys(part.scene.extras.get(key, OWN_COLUMN) for part in self._parts))

    def _matrix(self, cells: Array, counts: Array) -> Array:
        """Sparse counts, of whatever bins, as one matrix over the ignored and shown classes."""
        truth, predicted = np.divmod(cells % self._side**2, self._side)
        side = len(self._shown.numbers) + 1
        position = np.zeros(self._side, np.int64)
        position[self._shown.numbers] = np.arange(1, side)
        matrix = np.zeros((side, side), np.int64)
        np.add.at(matrix, (position[truth], position[predicted]), counts)
        return matrix

    def _bins(self, name: str, count: int) -> Iterator[Array]:
        """Each bin's matrix, one at a time, since one of many classes is large."""
        cells, counts = total_counts(self._parts, name)
        for number in range(count):
            inside = cells // self._side**2 == number
            yield self._matrix(cells[inside], counts[inside])

    def _binned(self, name: str, edges: list[float], unit: int) -> list[BinScores]:
        matrices = self._bins(name, len(edges))
        bins: list[BinScores] = [
            {"from": low, "to": high, **score(matrix, self._rule, self._shown, unit)}
            for low, high, matrix in zip(edges, [*edges[1:], None], matrices, strict=True)
        ]
        _add_shared_means(bins)
        return bins

    def _scenes(self) -> dict[str, SceneScores]:
        def scores_of(part: SceneTally) -> MatrixScores:
            matrix = self._matrix(*total_counts([part], "confusion"))
            return score(matrix, self._rule, self._shown, self._unit)

        scenes: dict[str, SceneScores] = {
            part.scene.name: {"frames": len(part.frames), **scores_of(part)} for part in self._parts
        }
        _add_shared_means(scenes.values())
        return scenes

    def _rows(self, name: str) -> list[Array]:
        return [part.rows(name)[:, :, self._shown.numbers - 1] for part in self._parts]

    def _frames(self) -> list[FrameScores]:
        """The worst first, by an IoU in which a class weighs as much as it has points."""
        scores = measure(np.concatenate(self._rows("outcomes")) // self._unit, self._rule)
        names = [(part.scene.name, name) for part in self._parts for name in part.frames]
        return [
            {
                "scene": names[i][0],
                "frame": names[i][1],
                "labelled_points": int(scores["support"][i].sum()),
                "classes_present": int(np.count_nonzero(scores["support"][i])),
                "fwiou": as_json(scores["fwiou"][i]),
                "miou_present": as_json(scores["miou_present"][i]),
                "miou": as_json(scores["miou"][i]),
                "accuracy": as_json(scores["accuracy"][i]),
            }
            for i in np.argsort(scores["fwiou"], kind="stable")
        ]

    def _confusions(self, confusion: Array) -> list[Mistake]:
        errors = confusion.copy()
        np.fill_diagonal(errors, 0)
        errors[0] = 0
        (cells,) = errors.reshape(-1).nonzero()
        largest = cells[np.argsort(-errors.reshape(-1)[cells], kind="stable")[:_CONFUSIONS]]
        names = self._shown.names
        return [
            {
                "truth": names[truth - 1],
                "predicted": names[predicted - 1] if predicted else None,
                "points": int(errors[truth, predicted]),
                "share_of_class": float(errors[truth, predicted] / confusion[truth].sum()),
                "share_of_errors": float(errors[truth, predicted] / errors.sum()),
            }
            for truth, predicted in zip(*np.divmod(largest, len(errors)), strict=True)
        ]

    def _blocks(self, name: str) -> Array:
        return intervals.into_blocks(self._rows(name), self._settings["block_frames"])

    def _labelled_blocks(self) -> int:
        return int(np.count_nonzero(self._blocks("outcomes").any(axis=(1, 2))))

    def _draws(self, name: str) -> dict[str, Array] | None:
        if self._labelled_blocks() < intervals.FEWEST_BLOCKS:
            return None
        seed = self._settings["seed"]
        return intervals.resample(self._blocks(name), self._rule, seed, self._unit)

    def _intervals(self, draws: dict[str, Array] | None) -> Intervals:
        blocks = self._labelled_blocks()
        return intervals.summarise_intervals(draws, blocks, self._settings, self._shown)

    def _against(self, our_draws: dict[str, Array] | None, sparse: bool) -> Against:
        ours, theirs = (
            self._blocks(name).sum(axis=0) // self._unit for name in ("outcomes", "other_outcomes")
        )
        hits, _, missed, _ = ours
        rule, held = self._rule, hits + missed > 0

        def difference(first: dict[str, Array], second: dict[str, Array]) -> dict[str, Array]:
            first, second = (on_one_list(scores, held, rule, sparse) for scores in (first, second))
            return {name: first[name] - second[name] for name in first}

        other, their_draws = measure(theirs, rule), self._draws("other_outcomes")
        paired = difference(our_draws, their_draws) if our_draws and their_draws else None
        return {
            "scored": self._scored("other_predicted_in"),
            "other": headline(other, self._shown),
            "difference": headline(difference(measure(ours, rule), other), self._shown),
            "ci": self._intervals(paired),
        }


def _add_shared_means(parts: Collection[PartScores]) -> None:
    shared = shared_by_parts(parts)
    for part in parts:
        part["miou_shared"] = mean_over(part, shared)
