"""Outputs appear whole or not at all."""

import fcntl
import os
import secrets
import shutil
import signal
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lidartools.core.errors import LidarError, UsageError

#: Ends the name of every temporary file and folder, so that what SIGKILL leaves can be told.
SUFFIX = ".lidartools-tmp"
STDOUT = Path("/dev/fd/1")

_unfinished: set[Path] = set()


def check_target(target: Path, inputs: Iterable[Path | str], folder: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written.

    An input that is text and ends in / stands for every file in that folder.
    """
    real = target.resolve()
    if real.exists():
        if any(_would_destroy(real, given) for given in inputs):
            raise UsageError(f"{target} is, or holds, an input. Choose another output.")
        if real.is_dir() != folder:
            raise UsageError(
                f"{target} is {'not a' if folder else 'a'} folder. Choose another output."
            )
    elif not real.parent.is_dir():
        raise LidarError(f"cannot write {target}: the folder {target.parent} does not exist")
    if not is_special(target) and not os.access(real.parent, os.W_OK | os.X_OK):
        raise LidarError(f"cannot write {target}: the folder {target.parent} is not writable")


def _would_destroy(target: Path, given: Path | str) -> bool:
    path = Path(given)
    if not path.exists():
        return False
    if isinstance(given, str) and given.endswith("/") and target.parent.samefile(path):
        return True
    return target.samefile(path) or (target.is_dir() and path.resolve().is_relative_to(target))


def is_special(path: Path) -> bool:
    """A device or a named pipe, which must be written to and never replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """A sibling path that is gone afterwards, whatever happens short of SIGKILL."""
    path = beside.with_name(f".{beside.name[:60]}.{secrets.token_hex(4)}{SUFFIX}")
    _unfinished.add(path)
    try:
        yield path
    finally:
        _discard(path)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write a file or a folder at. It becomes `target` if the block succeeds."""
    if is_special(target):
        yield target
        return
    real = target.resolve()
    with scratch(real) as path, _naming(target, path):
        yield path
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            with file.open("rb") as written:
                os.fsync(written.fileno())
        if real.exists():
            shutil.copymode(real, path)
        if real.is_dir() and any(real.iterdir()):
            _swap_folder(path, real)
        else:
            path.replace(real)


def _swap_folder(new: Path, old: Path) -> None:
    """A folder cannot be renamed over a full one, so signals wait while the two change places."""
    with scratch(old) as aside:
        _unfinished.discard(aside)
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            old.replace(aside)
            new.replace(old)
        finally:
            if not old.exists():
                aside.replace(old)
            _unfinished.add(aside)
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@contextmanager
def redirected_stdout() -> Iterator[Path]:
    """Standard output as the empty regular file that the shell made. Emptied again on failure."""
    status = os.fstat(1)
    if fcntl.fcntl(1, fcntl.F_GETFL) & os.O_APPEND or status.st_size:
        raise UsageError("HDF5 cannot be appended to a file. Use -o FILE, or > rather than >>.")
    if os.path.samestat(status, os.fstat(2)):
        raise UsageError("messages would land inside the HDF5 file. Drop 2>&1, or use -o FILE.")
    _unfinished.add(STDOUT)
    try:
        with _naming("standard output", STDOUT):
            yield STDOUT
    except BaseException:
        _discard(STDOUT)
        raise
    _unfinished.discard(STDOUT)
    os.lseek(1, 0, os.SEEK_END)


def stdout_is_file() -> bool:
    return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)


def discard_unfinished() -> None:
    """For signal handlers."""
    for path in list(_unfinished):
        _discard(path)


def _discard(path: Path) -> None:
    with suppress(OSError):
        if path == STDOUT:
            os.ftruncate(1, 0)
        elif path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()
    _unfinished.discard(path)


@contextmanager
def _naming(target: object, temporary: Path) -> Iterator[None]:
    """Report a failed write under the name that the user gave."""
    try:
        yield
    except OSError as error:
        about_input = error.filename and not str(error.filename).startswith(str(temporary))
        if about_input or isinstance(error, BrokenPipeError):
            raise
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise LidarError(f"cannot write {target}: {cause}") from None
