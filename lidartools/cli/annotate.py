from collections import Counter
from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import log, plural

#: What is said of the points of each origin, from the most trusted.
_WORDS = {
    "correction": "corrected",
    "answer": "answered",
    "kept": "kept",
    "box": "from boxes",
    "propagated": "propagated",
    "inferred": "inferred from answers",
    "predicted": "from predictions",
    "propagated_from_model": "propagated from a model's labels",
    "unlabelled": "unlabelled",
}
#: The count that is stated even if it is 0, for each source of labels.
_OF_OPTION = {
    "answers": "inferred",
    "corrections": "correction",
    "boxes": "box",
    "propagate": "propagated",
    "accept_predictions": "predicted",
}


@options.command("annotate")
@options.sources
@click.option(
    "--answers",
    multiple=True,
    metavar="PATH",
    help="Label every point from the answers to `ask`, in a file or folder. Repeatable.",
)
@click.option("--model", metavar="FILE", help="For --answers: start from this trained model.")
@click.option("--seed", type=int, metavar="N", help="For --answers: the seed of its trees.")
@click.option(
    "--corrections",
    multiple=True,
    metavar="FILE",
    help="Apply the accepted suspects of `audit`, from its page or its .csv. Repeatable.",
)
@click.option("--boxes", metavar="PATH", help="Take classes and instances from 3D boxes.")
@click.option(
    "--box-classes",
    metavar="NAME=CLASS,...",
    help="Give boxes of each name this class, or none to leave them unlabelled.",
)
@click.option("--propagate", is_flag=True, help="Carry labels to nearby frames, through the poses.")
@click.option(
    "--keyframes",
    metavar="A:B:STEP|LIST",
    help="Carry the labels of only these frames, by position or from a list. "
    "[default: all that have labels]",
)
@click.option(
    "--neighbours",
    type=int,
    metavar="N",
    help="How many frames before and after to carry labels to. "
    "[default: {ops.annotate.propagate:NEIGHBOURS}]",
)
@click.option("--accept-predictions", is_flag=True, help="Turn predictions into labels.")
@click.option(
    "--predictions", metavar="PATH", help="The predictions to accept. [default: the frames' own]"
)
@click.option(
    "--partial", is_flag=True, help="Go on though some frames of a scene lack --predictions."
)
@options.match
@click.option(
    "--accept-share",
    type=float,
    metavar="SHARE",
    help="Accept at least this share of each class's predictions, the likeliest first. "
    "[default: {ops.annotate.predictions:SHARE}]",
)
@click.option(
    "--min-probability",
    type=float,
    metavar="P",
    help="Leave points unlabelled where a model is less sure than this, in any class.",
)
@click.option("--replace", is_flag=True, help="Discard the labels that were there.")
@options.reads_frames
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Add or correct labels, from people, other frames or a model.

    Existing labels are kept, unless a person's answer or correction says otherwise. The column
    label_origin records where each label came from.

    \b
    Examples:
      lidartools annotate drive.h5 --label-set semantickitti --answers answers/ -o labelled.h5
      lidartools annotate labelled.h5 --corrections corrections.csv -o corrected.h5
      lidartools annotate partly-labelled/ --propagate -o labelled.h5
      lidartools predict tile.laz --model m.h5 | lidartools annotate --accept-predictions -o out.laz
    """
    totals = deliver.frames(lidartools.annotate, *sources, **settings)
    counts = Counter(
        {name: count for (layer, name), count in totals.items() if layer == "annotate"}
    )
    if counts["points"]:
        _say(counts, {name for option, name in _OF_OPTION.items() if settings[option]})
    if not (settings["replace"] or settings["corrections"]):
        _warn_of_kept(counts, by_model=bool(settings["answers"] or settings["accept_predictions"]))


def _warn_of_kept(counts: Counter[str], by_model: bool) -> None:
    """Where the labels that were there stood in the way of those that the user came for."""
    if by_model and counts["kept_from_model"]:
        log.warning(
            "kept %s that an earlier model made. To make them anew, annotate the frames as they "
            "were before that, or add --replace, which discards all the labels that were there.",
            plural(counts["kept_from_model"], "label"),
        )
    elif counts["kept"] and counts["kept"] + counts["answer"] == counts["points"]:
        changed = "only the answered ones could change" if counts["answer"] else "none changed"
        log.warning("every point had a label already, so %s. --replace discards them.", changed)


def _say(counts: Counter[str], asked_for: set[str]) -> None:
    phrases = [
        f"{counts[name]:,} {words} ({counts[name] / counts['points']:.1%})"
        for name, words in _WORDS.items()
        if counts[name] or name in asked_for
    ]
    log.info("%s: %s", plural(counts["points"], "point"), ", ".join(phrases))
    if counts["overruled"]:
        log.info("a person's word changed %s", plural(counts["overruled"], "earlier label"))
