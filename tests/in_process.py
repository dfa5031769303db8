"""The command line without a new process, with real pipes for its standard streams."""

import contextvars
import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from subprocess import CompletedProcess
from unittest import mock

from lidartools.cli import main
from lidartools.core.errors import log


def run(arguments):
    with ThreadPoolExecutor(2) as readers, ExitStack() as stack:
        stack.enter_context(_standing_in(0, os.open(os.devnull, os.O_RDONLY)))
        texts = []
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            outlet, inlet = os.pipe()
            texts.append(readers.submit(_read_all, outlet))
            stack.enter_context(_standing_in(descriptor, inlet))
            file = stack.enter_context(os.fdopen(descriptor, "w", encoding="utf-8", closefd=False))
            stack.enter_context(mock.patch.object(sys, name, file))
        stack.enter_context(mock.patch.object(sys, "argv", ["lidartools", *arguments]))
        stack.enter_context(mock.patch.dict(os.environ))
        stack.enter_context(mock.patch.multiple(log, handlers=[], propagate=True))
        stack.callback(log.setLevel, logging.NOTSET)
        status = contextvars.copy_context().run(main.run)
    return CompletedProcess(arguments, status, *(text.result() for text in texts))


@contextmanager
def _standing_in(descriptor, other):
    saved = os.dup(descriptor)
    os.dup2(other, descriptor)
    os.close(other)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _read_all(descriptor):
    with os.fdopen(descriptor, "rb") as file:
        return file.read().decode(errors="replace")
