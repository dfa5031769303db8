"""The scores of a tally: overall, and then whatever the options add."""

import xxhash

from lidartools.core.augmented import corruption_of
from lidartools.core.errors import listed
from lidartools.core.tally import Tally
from lidartools.ops.evaluate.against import summarise_against
from lidartools.ops.evaluate.bootstrap import Bootstrap
from lidartools.ops.evaluate.breakdowns import breakdowns
from lidartools.ops.evaluate.ground.summary import summarise_ground
from lidartools.ops.evaluate.model_labels import MODEL_LABELLED
from lidartools.ops.evaluate.model_tally import ModelTally
from lidartools.ops.evaluate.regions import listing
from lidartools.ops.evaluate.scores import commonest_confusions
from lidartools.ops.evaluate.shape import Scores
from lidartools.ops.summaries import basis_of

#: What was scored, where a scene does not say.
OWN_COLUMN = "the column prediction"


def summarise(tally: Tally) -> Scores:
    model, settings = ModelTally(tally), tally.settings
    overall = _overall(model)
    summary: Scores = {
        **overall,
        **breakdowns(model, overall["iou"]),
        **summarise_ground(tally, model.shown),
    }
    if listing.REGIONS in tally.best:
        summary["by_region"] = listing.summarise_regions(tally)
        summary["region_search"] = listing.summarise_search(tally)
    if settings["ci"] or settings["against"]:
        bootstrap = Bootstrap(model)
        summary["ci"] = bootstrap.intervals(bootstrap.first_draws)
        if settings["against"]:
            scored = _scored(tally, "other_predicted_in")
            summary["against"] = summarise_against(model, bootstrap, scored)
    return summary


def _overall(model: ModelTally) -> Scores:
    tally, settings, parts = model.tally, model.settings, model.parts
    confusion = model.matrix("confusion")
    corruption = corruption_of(part.scene for part in parts)
    keys = "\n".join(f"{part.scene.name}/{name}" for part in parts for name in part.frames)
    return {
        "kind": "scores",
        **model.shown.heading(),
        "rule": settings["rule"],
        "voxel_size": settings["voxels"],
        "tags": ({"corruption": corruption} if corruption else {}) | settings["tags"],
        **basis_of(tally),
        "scored": _scored(tally, "predicted_in"),
        "scenes": list(tally.scenes),
        "frames": sum(len(part.frames) for part in parts),
        "frames_digest": xxhash.xxh3_64_hexdigest(keys.encode(errors="replace")),
        "left_out": sorted(tally.remarks.get("left_out", ())),
        "missing": sorted(tally.remarks.get("missing", ())),
        "partial": bool(tally.remarks.get("missing")),
        "model": tally.header.layers.get("model"),
        "frames_seen_in_training": int(model.total("seen")) if "seen" in parts[0].sums else None,
        **model.score("confusion", model.rule, model.unit),
        "unmatched": model.count("unmatched"),
        "model_labelled_points": model.count(MODEL_LABELLED),
        "confusions": commonest_confusions(confusion // model.unit, model.shown.names),
    }


def _scored(tally: Tally, key: str) -> str:
    places = (part.scene.extras.get(key, OWN_COLUMN) for part in tally.scenes.values())
    return listed(dict.fromkeys(places))
