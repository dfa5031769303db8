"""A job on one machine, from its recipe to its tally."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from lidartools.core.columns import join_columns
from lidartools.core.source import Header, Source
from lidartools.core.tally import Tally
from lidartools.core.thread_limit import limited_to
from lidartools.run import pace
from lidartools.run.cpus import usable_cpus
from lidartools.run.job import Job, Recipe
from lidartools.run.threads import run_tally


def make_tally(recipe: Recipe) -> Tally:
    threads, stamps, began = recipe.request.threads, recipe.stamps(), time.monotonic()
    with limited_to(threads):
        job = recipe.plan(recipe.request)
    many_threads = (threads or usable_cpus()) >= pace.FEWEST_THREADS
    if many_threads and job.repeatable and not job.source.streamed and _is_plain_python():
        from lidartools.run.sharing import Sharing

        start_seconds = pace.LOADING_SECONDS + time.monotonic() - began
        tally = Sharing(job, recipe, stamps, start_seconds).run()
        headers = [job.source.header]
    else:
        tally, headers = _on_threads(job, threads)
    tally.remarks = job.remarks
    tally.header = replace(
        tally.header,
        inputs=tuple(dict.fromkeys(path for header in headers for path in header.inputs)),
        passed_over=tuple(dict.fromkeys(name for header in headers for name in header.passed_over)),
        columns=join_columns(header.columns for header in headers),
    )
    return tally


def _on_threads(job: Job, threads: int | None) -> tuple[Tally, list[Header]]:
    """With the header of each part of a pipe."""
    headers: list[Header] = []

    def note_header(part: Source) -> Source:
        headers.append(part.header)
        return part

    return run_tally(job.source.each(note_header), job.op, threads), headers


def _is_plain_python() -> bool:
    """In a program that embeds or freezes Python, the executable would start that program."""
    return Path(sys.executable or "").name.startswith("python")
