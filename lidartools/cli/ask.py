import sys
from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import log, plural


@options.command("ask")
@options.sources
@click.option("--count", type=int, required=True, metavar="N", help="How many points to ask about.")
@click.option(
    "--answers",
    multiple=True,
    metavar="PATH",
    help="The answers so far: a CSV file, or a folder of them. Repeatable.",
)
@click.option("--model", metavar="FILE", help="Start from this model's probabilities.")
@click.option(
    "--method",
    type=click.Choice(["active", "random"]),
    metavar="HOW",
    help="How points are chosen: active, or random as a baseline.",
)
@click.option("--seed", type=int, metavar="N", help="The seed of its random choices.")
@click.option("--truth", is_flag=True, help="Fill in the answers from the frames' own labels.")
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help="A .csv, or a .html page to answer on. Repeatable. [default: CSV on standard output]",
)
@options.reads_in_one_process
def command(sources: tuple[str, ...], outputs: tuple[str, ...], **settings: Any) -> None:
    """Choose the points that are most worth labelling.

    Answer them, ask again with the answers so far, and after some rounds give all the answers to
    `annotate`, which labels every other point.

    \b
    Examples:
      lidartools ask drive.h5 --label-set semantickitti --count 400 -o round1.html
      lidartools ask semantickitti/ --count 400 --answers answers/ --truth -o answers/round2.csv
    """
    from lidartools.formats.answers import as_csv

    files = [output for output in outputs if output != "-"]
    questions, label_set = lidartools.ask(*sources, output=files, **deliver.stated(settings))
    if "-" in outputs or not outputs:
        sys.stdout.buffer.write(as_csv(questions, label_set).encode())
    frames = set(zip(questions.scene, questions.frame, strict=True))
    log.info("%s about %s", plural(len(questions), "question"), plural(len(frames), "frame"))
