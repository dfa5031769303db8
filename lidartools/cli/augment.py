import re
from functools import partial
from typing import Any

import click

import lidartools
from lidartools.cli import deliver, options
from lidartools.core.errors import UsageError

_NUMBERS = r"[-+.,\d][-+.,\de%]*|nan|inf"
#: The options that may go without a value, each with what its values look like.
_VALUES = {
    "--rotate": _NUMBERS,
    "--flip": r"[xyz,]{1,5}",
    "--scale": _NUMBERS,
    "--jitter": _NUMBERS,
    "--dropout": _NUMBERS,
}
_USUAL = "usual"


class _Command(options.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would take the source in `--rotate drive.h5` for the option's value."""
        spelt = []
        for word, following in zip(args, [*args[1:], ""], strict=False):
            is_bare = word in _VALUES and not (
                re.search(r"\w", following) and re.fullmatch(_VALUES[word], following)
            )
            spelt.append(f"{word}={_USUAL}" if is_bare else word)
        return super().parse_args(ctx, spelt)


class _UsualOr(click.ParamType):
    """True for an option without a value."""

    name = "value"

    def __init__(self, kind: click.ParamType) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return True if value == _USUAL else self._kind.convert(value, param, ctx)


def _once(ctx: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise UsageError(f"{option.opts[0]} is given twice. Pipe one augment into another.")
    return values[0] if values else None


def _any(name: str, kind: click.ParamType, metavar: str, words: str) -> options.Decorator:
    usual = f"[default: off; alone, {{ops.augment.options:{name.upper()}}}]"
    return click.option(f"--{name}", type=_UsualOr(kind), metavar=metavar, help=f"{words} {usual}")


_scans = partial(click.option, cls=options.Option, section="Scans")


@click.command("augment", cls=_Command)
@options.sources
@_any("rotate", options.Numbers(), "[DEGREES]", "Turn by up to this to either side, or MIN,MAX.")
@_any("flip", click.STRING, "[AXES]", "Change the sign of x, of y or of each, half of the time.")
@_any("scale", options.Numbers(), "[MIN,MAX]", "Scale by a factor between these.")
@_any("jitter", click.FLOAT, "[M]", "Add Gaussian noise of this deviation to each point.")
@_any("dropout", click.FLOAT, "[SHARE]", "Drop this share of the points.")
@click.option("--copies", type=int, metavar="N", help="Make N frames of each, NAME-1 to NAME-N.")
@click.option(
    "--seed", type=int, metavar="N", help="The seed, which is combined with each frame's name."
)
@_scans(
    "--blend",
    multiple=True,
    callback=_once,
    metavar="polar|laser",
    help="Take parts of another selected scan, as PolarMix or LaserMix does.",
)
@_scans(
    "--paste",
    multiple=True,
    callback=_once,
    metavar="CLASS[:N],...|thin",
    help="Set up to N real objects of each class on free ground. thin stands for the classes "
    "that `describe` finds too rare. [default: off; N is {api.pasting:USUAL_COUNT}]",
)
@_scans(
    "--paste-from",
    multiple=True,
    callback=_once,
    metavar="SOURCE",
    help="Take the objects from these frames, and not from the selected ones.",
)
@_scans("--beams", type=int, metavar="N", help="Keep N evenly spaced beams, as a smaller sensor.")
@_scans(
    "--corrupt",
    multiple=True,
    callback=_once,
    metavar="NAME:LEVEL",
    help="Robo3D's missing-beams, cross-sensor, crosstalk, incomplete-echo or motion-blur, at the "
    "level light, moderate or heavy.",
)
@options.reads_frames
@options.writes_frames
def command(sources: tuple[str, ...], **settings: Any) -> None:
    """Make new frames to train on, or corrupted ones to test on.

    \b
    Examples:
      lidartools augment kitti/ --split train --blend polar --rotate --copies 4 -o more.h5
      lidartools augment kitti/ --split train --paste thin -o pasted.h5
      lidartools augment kitti/ --split valid --corrupt crosstalk:heavy -o noisy.h5
    """
    deliver.frames(lidartools.augment, *sources, **settings)
