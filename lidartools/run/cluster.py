"""Shards on Dask distributed. Workers get paths and options, and read the points themselves."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from lidartools.core.errors import LidarError, UsageError, log, require
from lidartools.core.version import VERSION
from lidartools.run.cpus import usable_cpus
from lidartools.run.progress import Progress
from lidartools.sources.request import FrameSupplier, Request
from lidartools.store.atomic import is_special

T = TypeVar("T")

CONNECT_SECONDS = 5
_SHARDS_PER_THREAD = 4
_FEWEST_SHARDS = 16
_RETRIES = 2


def check_request(request: Request, reads: Sequence[Any] = ()) -> None:
    if request.shard:
        raise UsageError("--scheduler makes its own shards, so it cannot go with --shard")
    for _, target in Request((*(request.sources or "-"), *reads)).inputs():
        if not isinstance(target, Path | FrameSupplier) or (
            isinstance(target, Path) and is_special(target)
        ):
            raise UsageError("--scheduler needs sources that workers can open by path, not a pipe")


def run_shards(request: Request, frames: int, task: Callable[[Request], T]) -> list[T]:
    """`task` for each shard of a request, in order."""
    distributed = require("distributed", "cluster", "--scheduler")
    with _client(distributed, request) as client:
        threads = sum(client.nthreads().values())
        if not threads:
            log.warning("the scheduler has no workers yet; waiting for some")
            client.wait_for_workers(1)
        _check_versions(client)
        count = max(min(frames, max(_SHARDS_PER_THREAD * threads, _FEWEST_SHARDS)), 1)
        shards = [
            replace(request, shard=(i, count), scheduler=None, threads=1, one_run=True)
            for i in range(count)
        ]
        futures = client.map(
            _run_on_worker,
            shards,
            task=task,
            version=VERSION,
            folder=Path.cwd(),
            retries=_RETRIES,
            pure=False,
        )
        try:
            with Progress(count, "shards") as progress:
                for future in distributed.as_completed(futures, loop=client.loop):
                    if future.status != "finished":
                        future.result()
                    progress.advance()
            return client.gather(futures)
        except (
            distributed.KilledWorker,
            distributed.client.CancelledError,
            ConnectionError,
        ) as error:
            raise LidarError(f"the cluster failed: {' '.join(str(error).split())}") from None
        finally:
            client.cancel(futures)


@contextmanager
def _client(distributed: Any, request: Request) -> Iterator[Any]:
    address = request.scheduler
    if isinstance(address, distributed.Client):
        yield address
        return
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if address == "local":
            cluster = distributed.LocalCluster(
                n_workers=request.threads or usable_cpus(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(cluster)
        in_file = isinstance(address, Path) or (isinstance(address, str) and ":" not in address)
        if in_file and not Path(address).is_file():
            raise UsageError(
                f"--scheduler takes HOST:PORT, local or a scheduler file, and {address} is none"
            )
        where = {"scheduler_file": str(address)} if in_file else {"address": address}
        try:
            client = distributed.Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, KeyError) as error:
            raise LidarError(f"cannot reach the Dask scheduler at {address}: {error}") from None
        yield stack.enter_context(client)


def _check_versions(client: Any) -> None:
    def version() -> str:
        # Defined here so that it travels as code, and runs where lidartools is not installed.
        try:
            from lidartools.core.version import VERSION
        except ImportError:
            return "not installed"
        return VERSION

    for worker, found in client.run(version, on_error="ignore").items():
        if found != VERSION:
            raise _other_version(worker, found, VERSION)


def _run_on_worker(request: Request, task: Callable[[Request], T], version: str, folder: Path) -> T:
    if version != VERSION:
        raise _other_version(os.uname().nodename, VERSION, version)
    # Relative paths, in the request and in the task, are the client's.
    os.chdir(folder)
    return task(request)


def _other_version(worker: str, theirs: str, ours: str) -> LidarError:
    return LidarError(
        f"lidartools is {theirs} on worker {worker}, and {ours} here. Install the same on both."
    )
