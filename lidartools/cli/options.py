"""Options that several commands share, declared once."""

import os
import re
import shlex
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click
from click.shell_completion import CompletionItem

from lidartools.core.command import COMMAND

Decorator = Callable[[Any], Any]
_FILE_METAVARS = re.compile("FILE|PATH|LIST|DIR|FOLDER|SOURCE|MODEL|PREDICTIONS")


class Option(click.Option):
    """An option that --help lists under a heading."""

    def __init__(self, *declarations: Any, section: str = "Options", **settings: Any) -> None:
        super().__init__(*declarations, **settings)
        self.section = section


class _FileName(click.types.StringParamType):
    """Text that the shell completes as a file's name."""

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type="file")]


class Command(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for parameter in self.params:
            is_argument = isinstance(parameter, click.Argument)
            names_file = is_argument or _FILE_METAVARS.search(parameter.metavar or "")
            if names_file and parameter.type is click.STRING:
                parameter.type = _FileName()

    def option_help(self, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
        """Under each heading, each option's flags and its help."""
        from lidartools.cli.defaults import with_default

        sections: dict[str, list[tuple[str, str]]] = {}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                words = with_default(record[1], str(self.name), str(option.name))
                section = getattr(option, "section", "Options")
                sections.setdefault(section, []).append((record[0], words))
        return sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, records in self.option_help(ctx).items():
            with formatter.section(title):
                formatter.write_dl(records, col_max=26)

    def invoke(self, ctx: click.Context) -> Any:
        COMMAND.set(shlex.join(["lidartools", *sys.argv[1:]]))
        if "threads" in ctx.params:
            from lidartools.run.cpus import usable_cpus

            # pyarrow, lazrs, LightGBM and PyTorch size their pools from these.
            threads = str(min(max(ctx.params["threads"] or usable_cpus(), 1), 1024))
            os.environ.update(OMP_NUM_THREADS=threads, RAYON_NUM_THREADS=threads)
        return super().invoke(ctx)


class Numbers(click.ParamType):
    """Numbers with commas between."""

    name = "numbers"

    def __init__(self, kind: type = float) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return tuple(map(self._kind, value.split(","))) if isinstance(value, str) else value
        except ValueError:
            self.fail(f"{value!r} is not numbers with commas between", param, ctx)


def command(name: str) -> Decorator:
    return click.command(name, cls=Command)


def _all(*decorators: Decorator) -> Decorator:
    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


match = _all(
    click.option(
        "--match",
        type=click.Choice(["position", "nearest", "order"]),
        help="Pair each true point with the predicted one at its position, with the nearest "
        "within --tolerance, or by row.",
    ),
    click.option(
        "--tolerance",
        type=float,
        metavar="M",
        help="For --match nearest: how many metres away a predicted point may lie.",
    ),
)
sources = click.argument("sources", nargs=-1, metavar="[SOURCE]...")

_reading = partial(click.option, cls=Option, section="Reading")
_formats = _all(
    _reading(
        "--from",
        "format",
        metavar="FORMAT",
        help="Read as this dataset, dataset's YAML or file format.",
    ),
    _reading("--label-set", metavar="NAME|FILE", help="What the source's ids mean."),
    _reading(
        "--labels", metavar="NAME|FILE", help="Map the classes into this label set, such as common."
    ),
    _reading("--ignore-ids", metavar="ID,...", help="Ids that mean no label, such as 255."),
    _reading("--label-field", metavar="NAME", help="The field of labels, or none."),
    _reading("--prediction-field", metavar="NAME", help="The field of predictions, or none."),
    _reading("--instance-field", metavar="NAME", help="The field of instance ids, or none."),
    _reading("--columns", metavar="x,y,z,...", help="Name the unnamed columns; _ skips one."),
    _reading("--point-type", metavar="TYPE", help="The type of a .bin: float32 or float64."),
    _reading("--label-type", metavar="TYPE", help="The type of a bare file of ids, such as uint8."),
    _reading("--channel", metavar="NAME", help="The LiDAR to read, in nuScenes tables."),
    _reading(
        "--sensor",
        metavar="NAME|FILE",
        help="A preset such as hdl64e, vlp16 or os1-128, a YAML file, or auto to measure it. "
        "[default: the dataset's, or else auto]",
    ),
    _reading(
        "--intensity-scale",
        type=float,
        metavar="FULL",
        help="The intensity of a full return, such as 1 or 255.",
    ),
    _reading(
        "--prediction-ids",
        metavar="IDS",
        help="How to read predicted ids: raw, class, zero-based, source-class, source-zero-based "
        "or a YAML file.",
    ),
    _reading("--origin", type=Numbers(), metavar="X,Y,Z", help="Where ranges are measured from."),
)

_recording = partial(click.option, cls=Option, section="Recordings")
reading = _all(
    _formats,
    _recording("--topic", metavar="NAME", help="The PointCloud2 topic to read, in a bag."),
    _recording("--world-frame", metavar="NAME", help="Take poses from /tf, in this ROS frame."),
    _recording("--pose-topic", metavar="NAME", help="Take poses from this Odometry topic."),
    _recording("--salvage", is_flag=True, help="Read the intact part of a bag that is cut short."),
    _recording("--drive", is_flag=True, help="Read a folder's numbered scans as one scene."),
    _recording("--poses", metavar="FILE", help="A drive's poses, as KITTI or TUM text."),
)

_selection = partial(click.option, cls=Option, section="Selection")
selection = _all(
    _selection("--split", metavar="NAME,...", help="Only these splits, such as train or valid."),
    _selection("--scenes", metavar="NAME,...", help="Only these scenes, as in 00,08 or '0*'."),
    _selection(
        "--frames", metavar="A:B:STEP", help="Only these positions in each scene, as in 0:1000:10."
    ),
    _selection(
        "--frames-from",
        metavar="LIST",
        help="Only the frames in this file, one scene/frame a line.",
    ),
)

_running = partial(click.option, cls=Option, section="Running")
threads = _running(
    "-j", "--threads", type=int, metavar="N", help="Cores to use. [default: the usable CPUs]"
)
shard = _running(
    "--shard", metavar="I/N", help="Take part I of N, counting from 0; `merge` joins them."
)
scale_out = _all(
    shard,
    _running(
        "--scheduler", metavar="WHERE", help="Run on Dask: an address, a scheduler file, or local."
    ),
)

#: For commands that need all their frames in one process.
reads_in_one_process = _all(reading, selection, threads)
reads_frames = _all(reads_in_one_process, scale_out)

_output = partial(click.option, cls=Option, section="Output")
writes_frames = _all(
    _output("-o", "--output", metavar="PATH", help="Where to write. [default: standard output]"),
    _output(
        "--keep",
        metavar="COLUMN,...",
        help="Write only these columns, the coordinates and the classes.",
    ),
    _output("--drop", metavar="COLUMN,...", help="Leave these columns out."),
    _output("--compress", is_flag=True, help="Compress an .h5 or .npz file."),
)
writes_layers = _all(
    writes_frames,
    _output("--drop-points", is_flag=True, help="Write only the layers, such as voxels or images."),
)
writes_result = _all(
    _output(
        "--format",
        "shown",
        type=click.Choice(["table", "json", "csv", "md", "tex"]),
        metavar="FORM",
        help="Print as table, json, csv, md or tex.",
    ),
    _output("--all", "whole", is_flag=True, help="Print every table, not only the main ones."),
    _output("--figure", metavar="NAME", help="Save this figure alone, at a paper's column width."),
    _output(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        metavar="FILE",
        help="Also save, by ending: .h5 .json .csv .md .tex .png .svg .pdf .html, and "
        ".geojson .gpkg .tif for a GIS. Repeatable.",
    ),
)
