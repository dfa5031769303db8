from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError, log, plural


def _once(ctx: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """A second box would otherwise replace the first, unseen."""
    if len(values) > 1:
        raise UsageError(f"--{option.name} is given twice. Pipe one filter into another.")
    return values[0] if values else None


def _bounds(name: str, metavar: str, words: str) -> options.Decorator:
    return click.option(
        name, type=options.Numbers(), multiple=True, callback=_once, metavar=metavar, help=words
    )


@options.command("filter")
@options.sources
@_bounds("--range", "MIN,MAX", "Keep points within these metres of the sensor.")
@_bounds("--box", "X0,X1,Y0,Y1,Z0,Z1", "Keep points inside this box. A bound may be inf.")
@_bounds("--outside", "X0,X1,Y0,Y1,Z0,Z1", "Keep points outside this box, such as the vehicle.")
@click.option(
    "--drop-invalid",
    is_flag=True,
    help="Drop missing returns and points that are not finite, as the three above do too.",
)
@click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Keep points where this holds, as in 'intensity>10 and label!=car'. Repeatable.",
)
@options.reads_frames
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Keep points by range, box, class or any column.

    \b
    Examples:
      lidartools filter drive.h5 --range 2,60 --outside -2,2,-1,1,-2,0.5 -o clean.h5
      lidartools filter tile.laz --where 'label==building or z>40' -o high.laz
    """
    totals = deliver.frames(lidartools.filter, *sources, **settings)
    points, kept = totals["filter", "points"], totals["filter", "kept"]
    share = f" ({kept / points:.1%})" if points else ""
    log.info("kept %s of %s%s", f"{kept:,}", plural(points, "point"), share)
