"""How many threads the running job may use, for readers and writers whose libraries have a pool."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: None if the user stated no number.
THREAD_LIMIT: ContextVar[int | None] = ContextVar("thread limit", default=None)


@contextmanager
def limited_to(threads: int | None) -> Iterator[None]:
    token = THREAD_LIMIT.set(threads)
    try:
        yield
    finally:
        THREAD_LIMIT.reset(token)
