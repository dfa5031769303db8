from typing import Any

import click

import lidartools
from lidartools.cli import options
from lidartools.core.errors import log


def _named(ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    parts = (pair.partition("=") for pair in pairs)
    named = {name: tuple(members.split(",")) for name, _, members in parts if members}
    if len(named) < len(pairs):
        raise click.BadParameter("each is NAME=A,B,..., with a name of its own")
    return named


@options.command("split")
@options.sources
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the lists go.")
@click.option("--test", type=float, metavar="SHARE", help="How much to hold out. [default: 0.25]")
@click.option("--test-scenes", metavar="NAME,...", help="Hold out these, not scenes at random.")
@click.option(
    "--group",
    "groups",
    multiple=True,
    callback=_named,
    metavar="NAME=SCENE,...",
    help="Scenes, by name or pattern, to split on their own. Repeatable.",
)
@click.option(
    "--mix",
    "mixes",
    multiple=True,
    callback=_named,
    metavar="NAME=GROUP,...",
    help="Groups to join. Repeatable. [default: all, as mix]",
)
@click.option("--equal", is_flag=True, help="Cut every training list to the shortest's length.")
@click.option("--within", is_flag=True, help="Hold out a stretch of each scene, not whole scenes.")
@click.option(
    "--gap", type=float, metavar="M", help="Metres to keep clear of that stretch. [default: 50]"
)
@click.option(
    "--sizes",
    type=options.Numbers(),
    metavar="SHARE,...",
    help="Of the nested training subsets. [default: 0.125,0.25,0.5,0.75,1]",
)
@click.option("--repeats", type=int, metavar="N", help="How many draws of those. [default: 3]")
@click.option(
    "--stretch", type=int, metavar="N", help="Subsets grow by runs of N frames. [default: 200]"
)
@click.option("--seed", type=int, metavar="N", help="[default: 0]")
@options.reading
@options.selection
def command(sources: tuple[str, ...], test_scenes: str | None, **settings: Any) -> None:
    """Write lists of frames to train and test on.

    Each is for --frames-from: train.txt, test.txt, and subsets such as train-size0.25-seed0.txt.
    With groups, their names come first, as in urban-train.txt.

    \b
    Example:
      lidartools split semantickitti/ --group urban=00,05,07 --group rural=03,09,10 -o lists/
    """
    given = {name: value for name, value in settings.items() if value is not None}
    held_out = () if test_scenes is None else tuple(test_scenes.split(","))
    made = lidartools.split(*sources, test_scenes=held_out, **given)
    wholes = (f"{name} {len(keys):,}" for name, keys in made.items() if "-size" not in name)
    log.info("frames in each list: %s", ", ".join(wholes))
