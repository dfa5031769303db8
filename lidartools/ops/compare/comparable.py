"""Which scores may stand side by side, and over which classes."""

from lidartools.core.errors import DataError
from lidartools.core.rules import RULES
from lidartools.ops.compare.naming import Given, run_tags
from lidartools.ops.evaluate import side_by_side
from lidartools.ops.evaluate.shape import Scores


def all_classes(results: list[Given]) -> list[str]:
    """The classes of all the results. Refuses any that cannot stand side by side."""
    first_label, first = results[0].label, results[0].scores
    tests: dict[tuple[str, str], tuple[str, Scores]] = {}
    for given in results:
        label, summary = given.label, given.scores
        if summary["rule"] not in RULES:
            raise DataError(f"{label} has the rule {summary['rule']}, which this release lacks")
        for what, value in _terms(summary).items():
            if value != _terms(first)[what]:
                raise DataError(
                    f"{label} and {first_label} differ in their {what}. "
                    "Score both with the same --labels, --rule and --voxels."
                )
        frames = test_of(summary), run_tags(summary)["corruption"]
        other_label, other = tests.setdefault(frames, (label, summary))
        if not _same_truth(summary, other):
            raise DataError(
                f"{label} and {other_label} were scored on different frames. Score both on the "
                "same, or name the two test sets, as with `evaluate --tag test=rural`."
            )
    return list(dict.fromkeys(name for given in results for name in given.scores["classes"]))


def _terms(summary: Scores) -> dict[str, object]:
    # A sparse label set shows only the classes that occur, which predictions can change.
    classes = summary["label_set"] if summary["sparse"] else summary["classes"]
    return {"classes": classes, "rule": summary["rule"], "voxel size": summary["voxel_size"]}


def test_of(summary: Scores) -> str:
    return run_tags(summary)["test"]


def truth_of(summary: Scores) -> dict[str, int]:
    return side_by_side.true_points(summary, summary["classes"])


def _same_truth(first: Scores, second: Scores) -> bool:
    """The digest knows frames by name, and the points tell apart datasets that share names."""
    ours, theirs = truth_of(first), truth_of(second)
    # Each cell of a weighted matrix is rounded down.
    slack = len(first["confusion"]) if RULES[first["rule"]].weighted else 0
    return first["frames_digest"] == second["frames_digest"] and all(
        abs(ours.get(name, 0) - theirs.get(name, 0)) <= slack for name in ours | theirs
    )


def classes_in_mean(results: list[Given], metric: str) -> list[str] | None:
    """The one list that every run's mean is over. None if `metric` is no mean over classes."""
    first = results[0].scores
    if metric not in side_by_side.MEANS:
        return None
    if side_by_side.over_all_classes(metric, RULES[first["rule"]], first["sparse"]):
        return first["classes"]
    truths = [truth_of(given.scores) for given in results]
    shared = side_by_side.held_by_all(truths)
    if any(truths) and not shared:
        raise DataError(
            "no class is in every test set, so no mean over classes can be compared. "
            "Compare each test set alone, or give --metric accuracy."
        )
    return shared


def plain_tests(results: list[Given]) -> list[str]:
    """The test sets, without any that only pools others."""
    tests = {test_of(given.scores): given.scores for given in results}

    def pools(whole: Scores) -> bool:
        parts = [
            part
            for part in tests.values()
            if part["frames"] < whole["frames"] and set(part["scenes"]) <= set(whole["scenes"])
        ]
        covered = {scene for part in parts for scene in part["scenes"]} == set(whole["scenes"])
        return (
            covered and sum(part["labelled_points"] for part in parts) == whole["labelled_points"]
        )

    return [name for name, summary in tests.items() if name != "mix" and not pools(summary)]
