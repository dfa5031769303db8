"""A second model beside the first: its scores, the paired difference, and its breakdowns."""

import numpy as np

from lidartools.core.content import Array
from lidartools.ops.evaluate.bootstrap import Bootstrap, Draws
from lidartools.ops.evaluate.breakdowns import breakdowns
from lidartools.ops.evaluate.model_tally import OTHER, ModelTally
from lidartools.ops.evaluate.scores import commonest_confusions, headline, measure, on_one_list
from lidartools.ops.evaluate.shape import Against

#: The remarks of a tally that hold what each model is called.
NAME_REMARKS = ("name", "other_name")


def summarise_against(first: ModelTally, bootstrap: Bootstrap, scored: str) -> Against:
    other, rule, shown = ModelTally(first.tally, OTHER), first.rule, first.shown
    ours, theirs = _all_outcomes(first), _all_outcomes(other)
    hits, _, missed, _ = ours
    held, sparse = hits + missed > 0, shown.heading()["sparse"]

    def difference(one: Draws, another: Draws) -> Draws:
        one, another = (on_one_list(scores, held, rule, sparse) for scores in (one, another))
        return {name: one[name] - another[name] for name in one}

    our_draws, their_draws = bootstrap.first_draws, bootstrap.draws(other)
    paired = difference(our_draws, their_draws) if our_draws and their_draws else None
    against: Against = {
        "scored": scored,
        "unmatched": other.count("unmatched"),
        "other": {**headline(measure(theirs, rule), shown)},
        "difference": headline(difference(measure(ours, rule), measure(theirs, rule)), shown),
        "ci": bootstrap.intervals(paired),
    }
    remarks = first.tally.remarks
    if all(remarks.get(key) for key in NAME_REMARKS):
        against["names"] = [min(remarks[key]) for key in NAME_REMARKS]
    # Shards of release 0.2.0 have only the other model's outcomes.
    confusion = other.matrix("confusion")
    if confusion.sum() != first.matrix("confusion").sum():
        return against
    against["other"] = {
        **other.score("confusion", rule, other.unit),
        "confusions": commonest_confusions(confusion // other.unit, shown.names),
    }
    return {**against, **breakdowns(other, against["other"]["iou"])}


def _all_outcomes(model: ModelTally) -> Array:
    return np.concatenate(model.outcomes()).sum(axis=0) // model.unit
