"""Handing a command's frames or result to the user."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lidartools.core.errors import UsageError, log

if TYPE_CHECKING:
    from lidartools.api.frames import Frames
    from lidartools.api.result import Result

_SAVING = ("to", "compress", "drop_points", "color")
#: These need Numba for their first frame.
_WITH_KERNELS = ("voxelize", "project_range", "project_bev", "describe", "evaluate")


def frames(
    make: Callable[..., "Frames"], *sources: Any, output: str | None, **options: Any
) -> Counter[tuple[str, str]]:
    """Make frames and write them. Returns what their layers counted."""
    saving = {name: options.pop(name) for name in _SAVING if name in options}
    _prepare_for_pipe(make, sources)
    made = make(*sources, **stated(options))
    return made.save(None if output == "-" else output, **saving)


def result(
    make: Callable[..., "Result"],
    *sources: Any,
    shown: str | None,
    outputs: tuple[str, ...],
    whole: bool = False,
    figure: str | None = None,
    **options: Any,
) -> "Result":
    """Check the outputs before the work, and save them before printing, which a pipe may cut."""
    from lidartools.api.result import check_outputs

    named = [Path(source) for source in sources if isinstance(source, str)]
    check_outputs(list(map(Path, outputs)), named, figure)
    check_all(whole, shown, outputs)
    _prepare_for_pipe(make, sources)
    made = make(*sources, **stated(options))
    made.save(*outputs, figure=figure, all=whole)
    show(made, shown, whole)
    return made


def _prepare_for_pipe(make: Callable[..., Any], sources: tuple[Any, ...]) -> None:
    """Stages that each waited for a frame before starting Numba would start it one by one."""
    reads_stdin = not sources or "-" in sources
    if make.__name__ in _WITH_KERNELS and reads_stdin and stat.S_ISFIFO(os.fstat(0).st_mode):
        from lidartools.store.packing import start_numba

        start_numba()


def check_all(whole: bool, shown: str | None, outputs: tuple[str, ...]) -> None:
    saves_latex = any(path.lower().endswith(".tex") for path in outputs)
    if whole and shown in ("json", "csv") and not saves_latex:
        raise UsageError(f"--all adds tables to what is printed, but not to {shown}. Leave it out.")


def show(made: "Result", shown: str | None, whole: bool = False) -> None:
    if shown in (None, "table"):
        from lidartools.render.kinds import page_of
        from lidartools.render.terminal import print_page

        print_page(page_of(dict(made)), whole)
    else:
        sys.stdout.write(made.text(shown, all=whole))


def into_pipe() -> bool:
    mode = os.fstat(sys.stdout.fileno()).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


def say_totals(totals: Counter[tuple[str, str]], layer: str, *parts: tuple[str, str, str]) -> None:
    """Say what a layer kept and lost. Each part is a count, what it is out of, and its words."""
    phrases = [
        f"{totals[layer, name]:,} {words} ({totals[layer, name] / totals[layer, whole]:.1%})"
        for name, whole, words in parts
        if totals[layer, whole] and (layer, name) in totals
    ]
    if phrases:
        log.info("%s", ", ".join(phrases))


def stated(options: dict[str, Any]) -> dict[str, Any]:
    """Options that were left out take the Python function's defaults."""
    return {name: value for name, value in options.items() if value is not None}
