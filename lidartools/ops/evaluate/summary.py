"""The scores of a tally, overall and broken down."""

import numpy as np
import xxhash

from lidartools.core.content import Array
from lidartools.core.rules import RULES
from lidartools.core.tally import SceneTally, Summary, Tally, total, total_counts, total_rows
from lidartools.ops.evaluate import intervals
from lidartools.ops.evaluate.scores import OVERALL, measure, score
from lidartools.ops.evaluate.segments import summarise_panoptic
from lidartools.ops.summaries import ShownClasses, as_json, summarise_sources

_CONFUSIONS = 10


def summarise(tally: Tally) -> Summary:
    if not tally.scenes:
        return {"kind": "scores", "classes": [], "frames": 0}
    return _Scores(tally).summary()


class _Scores:
    def __init__(self, tally: Tally) -> None:
        self._tally, self._settings = tally, tally.settings
        self._parts = list(tally.scenes.values())
        self._rule, self._unit = RULES[tally.settings["rule"]], tally.settings["unit"]
        self._side = len(tally.header.label_set) + 1
        names = ("outcomes", "other_outcomes")[: 1 + tally.settings["against"]]
        occurring = sum(total_rows(self._parts, name).sum(axis=(0, 1)) for name in names)
        self._shown = ShownClasses(tally.header.label_set, np.append(0, occurring))

    def summary(self) -> Summary:
        tally, settings, parts, shown = self._tally, self._settings, self._parts, self._shown
        confusion = self._matrices(parts, "confusion").sum(axis=0)
        keys = "\n".join(f"{part.scene.name}/{name}" for part in parts for name in part.frames)
        summary = {
            "kind": "scores",
            **shown.heading(),
            "rule": settings["rule"],
            "voxel_size": settings["voxels"],
            "tags": settings["tags"],
            "sources": summarise_sources(tally),
            "scenes": list(tally.scenes),
            "frames": sum(len(part.frames) for part in parts),
            "frames_digest": xxhash.xxh3_64_hexdigest(keys.encode(errors="replace")),
            "left_out": sorted(tally.remarks.get("left_out", ())),
            "missing": sorted(tally.remarks.get("missing", ())),
            "partial": bool(tally.remarks.get("missing")),
            "model": tally.header.layers.get("model"),
            "frames_seen_in_training": int(total(parts, "seen"))
            if "seen" in parts[0].sums
            else None,
            **score(confusion, self._rule, shown, self._unit),
            "confusions": self._confusions(confusion // self._unit),
        }
        summary |= self._breakdowns()
        if settings["border"]:
            summary["border"] = score(self._matrices(parts, "border")[0], RULES["bonnetal"], shown)
        if settings["panoptic"]:
            summary["panoptic"] = summarise_panoptic(
                total(parts, "panoptic"), summary["iou"], shown
            )
        if settings["ci"] or settings["against"]:
            summary |= self._uncertainty()
        return summary

    def _matrices(self, parts: list[SceneTally], name: str, bins: int = 1) -> Array:
        """Dense matrices over the ignored class and the shown ones."""
        keys, counts = total_counts(parts, name)
        rest, predicted = np.divmod(keys, self._side)
        plane, truth = np.divmod(rest, self._side)
        position = np.zeros(self._side, np.int64)
        position[self._shown.numbers] = np.arange(1, len(self._shown.numbers) + 1)
        side = len(self._shown.numbers) + 1
        matrices = np.zeros((max(bins, plane.max(initial=0) + 1), side, side), np.int64)
        np.add.at(matrices, (plane, position[truth], position[predicted]), counts)
        return matrices

    def _breakdowns(self) -> Summary:
        by, shown, found = self._settings["by"], self._shown, Summary()
        if "range" in by:
            found["by_range"] = self._binned("confusion", "range_edges", self._unit)
        if "instance-size" in by:
            found["by_instance_size"] = self._binned("by_size", "size_edges", 1)
        if "scene" in by:
            found["by_scene"] = {
                part.scene.name: {
                    "frames": len(part.frames),
                    **score(
                        self._matrices([part], "confusion").sum(0), self._rule, shown, self._unit
                    ),
                }
                for part in self._parts
            }
        if "frame" in by:
            found["by_frame"] = self._frames()
        return found

    def _binned(self, name: str, edges_name: str, unit: int) -> list[Summary]:
        edges = self._settings[edges_name]
        matrices = self._matrices(self._parts, name, len(edges))
        return [
            {"from": low, "to": high, **score(matrix, self._rule, self._shown, unit)}
            for low, high, matrix in zip(edges, [*edges[1:], None], matrices, strict=True)
        ]

    def _rows(self, name: str) -> list[Array]:
        return [part.rows(name)[:, :, self._shown.numbers - 1] for part in self._parts]

    def _frames(self) -> list[Summary]:
        """The worst first."""
        scores = measure(np.concatenate(self._rows("outcomes")) // self._unit, self._rule)
        names = [(part.scene.name, name) for part in self._parts for name in part.frames]
        return [
            {
                "scene": names[i][0],
                "frame": names[i][1],
                "labelled_points": int(scores["support"][i].sum()),
                "classes_present": int(np.count_nonzero(scores["support"][i])),
                **{name: as_json(scores[name][i]) for name in ("miou_present", "miou", "accuracy")},
            }
            for i in np.argsort(scores["miou_present"], kind="stable")
        ]

    def _confusions(self, confusion: Array) -> list[Summary]:
        errors = confusion * (1 - np.eye(len(confusion), dtype=np.int64))
        errors[0] = 0
        largest = np.argsort(-errors, axis=None, kind="stable")[:_CONFUSIONS]
        names = [None, *self._shown.names]
        return [
            {
                "truth": names[truth],
                "predicted": names[predicted],
                "points": int(errors[truth, predicted]),
                "share_of_class": float(errors[truth, predicted] / confusion[truth].sum()),
                "share_of_errors": float(errors[truth, predicted] / errors.sum()),
            }
            for truth, predicted in zip(*np.divmod(largest, len(errors)), strict=True)
            if errors[truth, predicted]
        ]

    def _uncertainty(self) -> Summary:
        settings, shown = self._settings, self._shown
        names = ("outcomes", "other_outcomes")[: 1 + settings["against"]]
        blocks = [
            intervals.into_blocks(self._rows(name), settings["block_frames"]) for name in names
        ]
        count = int(np.count_nonzero(blocks[0].any(axis=(1, 2))))
        draws = [
            intervals.resample(own, self._rule, settings["seed"], self._unit)
            for own in (blocks if count >= intervals.FEWEST_BLOCKS else ())
        ]
        found = {
            "ci": intervals.summarise_intervals(draws[0] if draws else None, count, settings, shown)
        }
        if settings["against"]:
            ours, theirs = (measure(own.sum(axis=0) // self._unit, self._rule) for own in blocks)
            paired = {name: draws[0][name] - draws[1][name] for name in ours} if draws else None
            found["against"] = {
                "other": self._headline(theirs),
                "difference": self._headline({name: ours[name] - theirs[name] for name in ours}),
                "ci": intervals.summarise_intervals(paired, count, settings, shown),
            }
        return found

    def _headline(self, scores: dict[str, Array]) -> Summary:
        return {
            **{name: as_json(scores[name]) for name in OVERALL},
            "iou": self._shown.by_name(scores["iou"]),
        }
