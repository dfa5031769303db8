"""The command line that is running, which every file that it writes records."""

from contextvars import ContextVar

COMMAND = ContextVar("command", default="lidartools (from Python)")
