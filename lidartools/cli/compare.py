from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("compare")
@click.argument("scores", nargs=-1)
@click.option(
    "--metric",
    metavar="NAME",
    help="miou, miou_present, accuracy, mean_accuracy or fwiou.",
)
@click.option(
    "--published",
    metavar="FILE.csv",
    help="Add rows from papers, under headings such as model,mIoU,car,road.",
)
@click.option("--target", metavar="SCORE", help="How many frames would reach this, such as 65%?")
@click.option("--more", type=int, metavar="N", help="What would N more training frames gain?")
@options.writes_result
def command(scores: tuple[str, ...], **settings: Any) -> None:
    """Set scores side by side: best model, resilience, data needs.

    Each is a file from `evaluate`, with any of the tags model, train, test, size, frames, seed and
    corruption. NAME=FILE names its model. Scores with the same tags are named after their files.

    \b
    Examples:
      lidartools compare scores/*.h5 --published paper.csv -o table.tex
      lidartools compare sizes/*.h5 --target 65% -o curve.html
    """
    deliver.result(lidartools.compare, *scores, **settings)
