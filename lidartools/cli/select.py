import sys
from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options


@options.command("select")
@options.sources
@click.option("--count", type=int, required=True, metavar="N", help="How many frames to choose.")
@click.option("--given", metavar="LIST", help="Frames of the source that are already chosen.")
@click.option(
    "--by",
    type=click.Choice(["labels", "predictions", "geometry"]),
    metavar="WHAT",
    help="labels, predictions or geometry. [default: the first that all frames have]",
)
@click.option("--favour", metavar="CLASS,...", help="Take frames that hold these classes first.")
@click.option("--why", is_flag=True, help="Give the reason for each frame, as a comment below it.")
@click.option("-o", "--output", metavar="FILE", help="Where to write. [default: standard output]")
@options.reads_in_one_process
def command(sources: tuple[str, ...], output: str | None, **settings: Any) -> None:
    """List the frames that best cover a source.

    The list is for --frames-from, and has the most useful frame first.

    \b
    Examples:
      lidartools select unlabelled/ --count 50 --given labelled.txt -o next.txt
      lidartools select semantickitti/ --count 10 --favour bicycle,person --why
    """
    from lidartools.store.lists import as_lines

    output = None if output == "-" else output
    chosen = lidartools.select(*sources, output=output, **deliver.stated(settings))
    if output is None:
        sys.stdout.buffer.write(as_lines(chosen))
