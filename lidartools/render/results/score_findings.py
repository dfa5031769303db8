"""What scores say, in sentences."""

from lidartools.core.errors import listed, plural
from lidartools.core.tally import Summary
from lidartools.ops.evaluate import side_by_side
from lidartools.render.table import show

_LITTLE_SUPPORT = 100


def between(ends: list[float] | None, sign: str = "") -> str:
    return "" if ends is None or None in ends else f"{ends[0]:{sign}.3f} to {ends[1]:{sign}.3f}"


def differs_plainly(summary: Summary, metric: str) -> bool:
    """Whether the two models' own means are over the list of classes that their difference is."""
    against = summary["against"]
    ours, theirs, difference = (
        scores[metric] for scores in (summary, against["other"], against["difference"])
    )
    return None in (ours, theirs, difference) or abs(ours - theirs - difference) < 1e-12


def findings(summary: Summary) -> list[str]:
    if summary["miou"] is None:
        return ["No point has a label, so there is nothing to score."]
    miou = show(summary["miou"], "score")
    if ends := between(summary.get("ci", {}).get("miou")):
        miou += f" (95% interval {ends})"
    found = [
        f"mIoU is {miou} by the {summary['rule']} rule, "
        f"and accuracy {show(summary['accuracy'], 'score')}."
    ]
    if summary["miou_present"] != summary["miou"]:
        found.append(
            f"Over the {summary['classes_present']} of {len(summary['classes'])} classes that "
            f"the truth holds, mIoU is {show(summary['miou_present'], 'score')}."
        )
    if "against" in summary:
        found.append(_against(summary))
    if summary["confusions"]:
        worst = summary["confusions"][0]
        found.append(
            f"The commonest error is {worst['truth']} predicted as "
            f"{worst['predicted'] or 'ignored'}: {worst['share_of_errors']:.0%} of all errors."
        )
    scored = [part for part in summary.get("by_range", ()) if part["labelled_points"]]
    if len(scored) > 1 and scored[0]["to"]:
        near, far = scored[0], scored[-1]
        found.append(
            f"Accuracy is {show(near['accuracy'], 'score')} within {near['to']:g} m, "
            f"and {show(far['accuracy'], 'score')} from {far['from']:g} m on."
        )
    if few := [name for name, points in summary["support"].items() if 0 < points < _LITTLE_SUPPORT]:
        found.append(
            f"With a support under {_LITTLE_SUPPORT}, the IoU says little for {listed(few)}."
        )
    return found


def _against(summary: Summary) -> str:
    against = summary["against"]
    what = "mIoU" if differs_plainly(summary, "miou") else "mIoU over the truth's classes"
    difference = show(against["difference"]["miou"], "signed")
    start = f"Against the other model, {what} differs by {difference}"
    if not (ends := between(against["ci"]["miou"], "+")):
        return f"{start}, with no interval."
    low, high = against["ci"]["miou"]
    verdict = "could be chance" if low <= 0 <= high else "is beyond chance"
    return f"{start} ({ends}), which {verdict}."


def beside(summary: Summary, results: list[Summary]) -> list[str]:
    """Its mIoU over the classes that all the scores in its label set hold."""
    alike = [other for other in results if other["label_set"] == summary["label_set"]]
    truths = (side_by_side.true_points(other, other["classes"]) for other in alike)
    shared = side_by_side.held_by_all(truths)
    mean = side_by_side.mean_over(summary, shared)
    already_alike = all(other["classes"] == shared for other in alike)
    if len(alike) < 2 or mean is None or already_alike:
        return []
    return [
        f"To set beside the other scores here: mIoU is {mean:.3f} over the "
        f"{plural(len(shared), 'class')} that all their truths hold."
    ]
