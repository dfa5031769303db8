from typing import Any

import click

import lidartools
from lidartools.cli import options
from lidartools.core.errors import log


@options.command("compile")
@click.option(
    "--shared", is_flag=True, help="Keep the kernels in the Python environment, for all users."
)
@options.threads
def command(**settings: Any) -> None:
    """Compile every kernel now, so that no later command waits.

    Otherwise each kernel compiles when it is first used. Run this after installing, once on each
    kind of node of a cluster, or while building an image.

    \b
    Examples:
      lidartools compile
      NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= lidartools compile --shared
    """
    log.info("the kernels are ready, in %s", lidartools.compile(**settings))
