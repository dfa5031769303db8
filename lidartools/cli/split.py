from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import log


@options.command("split")
@options.sources
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the lists go.")
@click.option(
    "--test",
    type=float,
    metavar="SHARE",
    help="How much to hold out. [default: {ops.split.rule:Splitting.test}]",
)
@click.option("--valid", type=float, metavar="SHARE", help="Also hold out this much, as valid.txt.")
@click.option("--test-scenes", metavar="NAME,...", help="Hold out these, not scenes at random.")
@click.option(
    "--group",
    multiple=True,
    metavar="NAME=SCENE,...",
    help="Scenes, by name or pattern, to split on their own. Repeatable.",
)
@click.option(
    "--mix",
    multiple=True,
    metavar="NAME=GROUP,...",
    help="Groups to join. Repeatable. [default: all, as mix]",
)
@click.option("--equal", is_flag=True, help="Cut every training list to the shortest's length.")
@click.option("--within", is_flag=True, help="Hold out a stretch of each drive, not whole drives.")
@click.option(
    "--gap",
    type=float,
    metavar="M",
    help="Metres to keep clear of what is held out. [default: {ops.split.rule:MAP_GAP} for maps, "
    "{ops.split.rule:DRIVE_GAP} with --within]",
)
@click.option(
    "--sizes",
    type=options.Numbers(),
    metavar="SHARE,...",
    help="The sizes of the nested training subsets. [default: {ops.split.rule:Splitting.sizes}]",
)
@click.option("--repeats", type=int, metavar="N", help="How many times to draw the subsets.")
@click.option(
    "--stretch",
    type=int,
    metavar="N",
    help="Subsets grow by runs of N frames. [default: {ops.split.rule:Splitting.stretch}]",
)
@click.option(
    "--seed",
    type=int,
    metavar="N",
    help="Chooses what is held out, and the subsets. [default: {ops.split.rule:Splitting.seed}]",
)
@options.reads_in_one_process
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Write lists of frames to train and test on.

    The lists are for --frames-from: train.txt, test.txt, and subsets such as
    train-size0.25-seed0.txt. A group's lists start with its name, as in urban-train.txt. In maps,
    blocks of ground are held out, with a gap around them.

    \b
    Examples:
      lidartools split semantickitti/ --group urban=00,05,07 --group rural=03,09,10 -o lists/
      lidartools split patches.h5 --valid 0.1 -o lists/
    """
    made = lidartools.split(*sources, **deliver.stated(settings))
    wholes = (f"{name} {len(keys):,}" for name, keys in made.items() if "-size" not in name)
    log.info("frames in each list: %s", ", ".join(wholes))
