from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("compare")
@click.argument("scores", nargs=-1)
@click.option(
    "--metric",
    metavar="NAME",
    help="What to compare: miou, miou_present, accuracy, mean_accuracy or fwiou.",
)
@click.option(
    "--published",
    metavar="FILE.csv",
    help="Add rows from papers, under headings such as model,mIoU,car,road.",
)
@click.option(
    "--target", metavar="SCORE", help="Forecast the frames needed for this score, such as 65%."
)
@click.option(
    "--more", type=int, metavar="N", help="Forecast the gain from N more training frames."
)
@options.writes_result
def command(scores: tuple[str, ...], **settings: Any) -> None:
    """Set scores side by side: best model, resilience, data needs.

    SCORES are files from `evaluate`, with any of the tags model, train, test, size, frames, seed
    and corruption. NAME=FILE names a file's model. Scores with the same tags are named after
    their files.

    \b
    Examples:
      lidartools compare scores/*.h5 --published paper.csv -o table.tex
      lidartools compare sizes/*.h5 --target 65% -o curve.html
    """
    deliver.result(lidartools.compare, *scores, **settings)
