"""Progress on standard error: a bar on a terminal, and otherwise an occasional line."""

import logging
import sys
import time
from typing import Any, Self

from lidartools.core.errors import log

BAR_AFTER = 1.0
LINE_EVERY = 30.0


class Progress:
    """Silent unless the `lidartools` logger shows information, as the command line's does."""

    def __init__(self, total: int, unit: str = "frames", shown: bool = True) -> None:
        self._total, self._unit = total, unit
        self._shown = shown and log.isEnabledFor(logging.INFO)
        self._terminal = self._shown and sys.stderr.isatty()
        self.done = self._points = 0
        self._due = time.monotonic() + (BAR_AFTER if self._terminal else LINE_EVERY)
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def advance(self, count: int = 1, points: int = 0) -> None:
        """`points` counts those of a long frame, which may be the only one."""
        self.done += count
        self._points += points
        if not self._shown or time.monotonic() < self._due:
            return
        detail = f"{self._points:,} points" if self._points else ""
        if not self._terminal:
            line = f"{self.done:,} of {self._total:,} {self._unit}"
            log.info("%s", f"{line}, {detail}" if detail else line)
            self._due = time.monotonic() + LINE_EVERY
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total,
                initial=self.done,
                unit=f" {self._unit}",
                leave=False,
                miniters=0,
            )
        self._bar.set_postfix_str(detail, refresh=False)
        self._bar.update(self.done - self._bar.n)
