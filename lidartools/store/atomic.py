"""Outputs appear whole or not at all."""

import ctypes
import errno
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
#: Folders that stand aside for a moment, and the name that each must get back if none takes it.
_set_aside: dict[Path, Path] = {}

#: The arguments of Linux's renameat2 for relative paths and for an exchange.
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
_NOT_SUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.ENOLCK)


def check_target(target: Path, inputs: Iterable[Path | str], folder: bool = False) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written.

    An input that is text and ends in / stands for every file in that folder.
    """
    real = target.resolve()
    if real.exists():
        if any(_would_destroy(real, given) for given in inputs):
            raise UsageError(f"{target} is, or holds, an input. Choose another output.")
        if real.is_dir() != folder:
            kind = "not a folder" if folder else "a folder"
            raise UsageError(f"{target} is {kind}. Choose another output.")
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
    with preparing(target) as path:
        yield path
        put_in_place(path, target.resolve())


@contextmanager
def preparing(target: Path) -> Iterator[Path]:
    """A scratch path for what is to become `target`, which failures name."""
    with scratch(target.resolve()) as path, _naming(target, path):
        yield path


def flush(path: Path) -> None:
    """Have a file, or all in a folder, reach the disk."""
    for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
        with file.open("rb") as written:
            os.fsync(written.fileno())


def put_in_place(new: Path, target: Path) -> None:
    """Give a scratch file or folder the target's name."""
    flush(new)
    if target.exists():
        shutil.copymode(target, new)
    if not (target.is_dir() and any(target.iterdir())):
        new.replace(target)
    elif not _exchange(new, target):
        _swap_by_renaming(new, target)


def _exchange(new: Path, old: Path) -> bool:
    """Have two folders change places in one step, where the system can."""
    rename = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    if rename is None:
        return False
    if rename(_AT_FDCWD, os.fsencode(new), _AT_FDCWD, os.fsencode(old), _RENAME_EXCHANGE) == 0:
        return True
    if (number := ctypes.get_errno()) not in (*_NOT_SUPPORTED, errno.EPERM):
        raise OSError(number, os.strerror(number))
    return False


def _swap_by_renaming(new: Path, old: Path) -> None:
    """Signals wait meanwhile. One that another thread takes ends in `discard_unfinished`."""
    ending = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
    with scratch(old) as aside:
        _set_aside[aside] = old
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ending)
        try:
            old.replace(aside)
            new.replace(old)
        finally:
            _put_back()
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _put_back() -> None:
    for aside, name in list(_set_aside.items()):
        if aside.exists() and not name.exists():
            aside.replace(name)
        del _set_aside[aside]


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """One process at a time, on any node that shares the file system and its locks."""
    path = target.with_name(f".{target.name[:60]}.lock{SUFFIX}")
    while True:
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError as error:
                if error.errno not in _NOT_SUPPORTED:
                    raise
            # Whoever held the lock before has removed the file that we waited on.
            if _is_at(file.fileno(), path):
                _unfinished.add(path)
                try:
                    yield
                finally:
                    _unfinished.discard(path)
                    path.unlink(missing_ok=True)
                return


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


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
    _put_back()
    for path in list(_unfinished):
        _discard(path)


def _discard(path: Path) -> None:
    if path in _set_aside:
        # It could not go back, and is the only copy.
        return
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
