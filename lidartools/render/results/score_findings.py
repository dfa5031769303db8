"""What scores say, in sentences."""

from lidartools.core.errors import listed, plural
from lidartools.core.rules import RULES, Rule
from lidartools.core.tally import Summary
from lidartools.ops.evaluate import side_by_side
from lidartools.render.results.score_models import Model, models_of
from lidartools.render.table import show

LITTLE_SUPPORT = 100


def between(ends: list[float] | None, sign: str = "") -> str:
    return "" if ends is None or None in ends else f"{ends[0]:{sign}.3f} to {ends[1]:{sign}.3f}"


def differs_plainly(summary: Summary, metric: str) -> bool:
    """Whether the two models' own means are over the list of classes that their difference is."""
    against = summary["against"]
    ours, theirs, difference = (
        scores[metric] for scores in (summary, against["other"], against["difference"])
    )
    return None in (ours, theirs, difference) or abs(ours - theirs - difference) < 1e-12


def headlines(summary: Summary) -> list[str]:
    """The overall scores, and whatever makes them mean less than they seem to."""
    if summary["miou"] is None:
        return ["No point has a label, so there is nothing to score."]
    models = models_of(summary)
    miou = show(summary["miou"], "score")
    if ends := between(summary.get("ci", {}).get("miou")):
        miou += f" (95% interval {ends})"
    found = [_made_by_model(summary)] if summary.get("model_labelled_points") else []
    found += [
        f"{models[0].prefix}mIoU is {miou} by the {summary['rule']} rule, "
        f"and accuracy {show(summary['accuracy'], 'score')}."
    ]
    found += [
        f"{other.prefix}mIoU is {show(other.scores['miou'], 'score')}, "
        f"and accuracy {show(other.scores['accuracy'], 'score')}."
        for other in models[1:]
    ]
    if "against" in summary:
        found.append(_against(summary, *models))
    found += [_unmatched(summary, model) for model in models if model.scores.get("unmatched")]
    if summary["frames_seen_in_training"]:
        found.append(
            f"{models[0].prefix}The model was trained on {summary['frames_seen_in_training']:,} "
            "of these frames, so the scores overstate it."
        )
    if any(model.scores["miou_present"] != model.scores["miou"] for model in models):
        means = [
            show(model.scores["miou_present"], "score")
            + (f" for {model.name}" if model.name else "")
            for model in models
        ]
        found.append(
            f"Over the {summary['classes_present']} of {len(summary['classes'])} classes that "
            f"the truth holds, mIoU is {' and '.join(means)}."
        )
    if few := [name for name, points in summary["support"].items() if 0 < points < LITTLE_SUPPORT]:
        found.append(
            f"With a support under {LITTLE_SUPPORT}, the IoU says little for {listed(few)}."
        )
    return found


def _made_by_model(summary: Summary) -> str:
    count, share = summary["model_labelled_points"], ""
    if not (summary["voxel_size"] or RULES.get(summary["rule"], Rule()).weighted):
        share = f" ({show(count / summary['labelled_points'], 'share')})"
    return (
        f"Warning: the truth of {plural(count, 'point')}{share} was made by a model. There the "
        "scores measure agreement with that model, and not accuracy."
    )


def _unmatched(summary: Summary, model: Model) -> str:
    count = model.scores["unmatched"]
    unit = "labelled voxel" if summary["voxel_size"] else "labelled point"
    share = ""
    # Under a rule that weighs points, the matrix does not hold their number.
    if not RULES.get(summary["rule"], Rule()).weighted:
        share = f" ({show(count / max(sum(map(sum, summary['confusion'][1:])), 1), 'share')})"
    return (
        f"{model.prefix}Scored as misses: {plural(count, unit)}{share} unmatched, with no "
        "prediction within the tolerance."
    )


def _against(summary: Summary, first: Model, other: Model) -> str:
    against = summary["against"]
    what = "mIoU" if differs_plainly(summary, "miou") else "mIoU over the truth's classes"
    difference = show(against["difference"]["miou"], "signed")
    start = f"For {first.name} against {other.name}, {what} differs by {difference}"
    if not (ends := between(against["ci"]["miou"], "+")):
        return f"{start}, with no interval."
    low, high = against["ci"]["miou"]
    verdict = "could be chance" if low <= 0 <= high else "is beyond chance"
    return f"{start} ({ends}), which {verdict}."


def commonest_error(model: Model) -> str:
    worst = model.scores["confusions"][0]
    said = f"predicted as {worst['predicted'] or 'ignored'}"
    if not worst["predicted"] and model.scores.get("unmatched"):
        said = f"left unmatched or {said}"
    return (
        f"{model.prefix}The commonest error is {worst['truth']} {said}: "
        f"{worst['share_of_errors']:.0%} of all errors."
    )


def lacking(summary: Summary, key: str, what: str) -> str:
    """A sentence to add to a note, if the other model lacks a breakdown that the first has."""
    others = [model for model in models_of(summary) if key not in model.scores]
    return "".join(f" The result has no {what} for {model.name}." for model in others)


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
