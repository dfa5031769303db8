"""The entry point: finding a command, and turning each way of ending into an exit status."""

import errno
import gc
import importlib
import logging
import os
import signal
import sys
from typing import Any, NoReturn

import click
from click.shell_completion import shell_complete

from lidartools.core.errors import LidarError, log, printable
from lidartools.core.version import VERSION

#: The commands, as --help groups them. Each is the `command` of the module of its name.
SECTIONS = {
    "Look": ["info", "check", "labels", "view"],
    "Make frames": [
        "convert",
        "simulate",
        "register",
        "filter",
        "augment",
        "tile",
        "voxelize",
        "project-range",
        "project-bev",
        "sample",
        "unproject",
    ],
    "Measure": ["describe", "distance", "evaluate", "merge", "report"],
    "Label": ["ask", "annotate", "audit"],
    "Learn": ["split", "select", "train", "predict", "compare"],
    "Set up": ["compile"],
}
#: A shell sets this to ask for its completion script, or for the words that complete a line.
_COMPLETE = "_LIDARTOOLS_COMPLETE"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"lidartools.cli.{cmd_name.replace('-', '_')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{n:13}", c.get_short_help_str(62)) for n, c in commands.items() if c]
                )


@click.group("lidartools", _Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="lidartools")
def lidartools() -> None:
    """Describe, label and augment LiDAR segmentation datasets, and score models on them.

    \b
    Example:
      lidartools simulate | lidartools voxelize | lidartools describe | lidartools distance
    """


class _Line(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"lidartools: {printable(record.getMessage())}"


def main() -> NoReturn:
    _fill_closed_streams()
    if instruction := os.environ.get(_COMPLETE):
        sys.exit(shell_complete(lidartools, {}, "lidartools", _COMPLETE, instruction))
    # We use no BLAS threads, and starting one for each core of a large node takes time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and lists of frames make many objects and little garbage.
    gc.set_threshold(100_000)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, die_of)
    status = run()
    # Skips unloading Numba and HDF5, which is slow and, after a failed write, can crash.
    os._exit(status)


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened would take a closed stream's number, and its output.

    Input is then empty and messages are dropped, while writing to standard output fails.
    """
    streams = (
        ("stdin", "r", os.O_RDONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    )
    for name, mode, access in streams:
        if getattr(sys, name) is None:
            # A new descriptor has the lowest free number, which is this stream's.
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def run() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Line())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        with lidartools.make_context("lidartools", sys.argv[1:]) as context:
            try:
                lidartools.invoke(context)
            finally:
                sys.stdout.flush()
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except BrokenPipeError:
        die_of(signal.SIGPIPE)
    except LidarError as error:
        log.error("error: %s", error)
        return error.exit_status
    except OSError as error:
        log.error("error: %s", _in_words(error))
        return 1
    except MemoryError:
        log.error("error: out of memory. Use fewer threads (-j), larger cells or a smaller image.")
        return 1
    return 0


def _in_words(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {error.strerror}"
    if error.errno == errno.EBADF:
        return "standard output is closed. To discard what is printed, use > /dev/null."
    return error.strerror or str(error)


def die_of(number: int, frame: Any = None) -> NoReturn:
    """Remove unfinished outputs, then end by the signal, so that shells and Make see it.

    An exception raised here could be swallowed by whichever library callback was running.
    """
    # The signal may have come before that module was imported, or while it was.
    if discard := getattr(sys.modules.get("lidartools.store.atomic"), "discard_unfinished", None):
        discard()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)
