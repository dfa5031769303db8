"""Commands outlive changes to the internals of Numba that our cache uses."""

from pathlib import Path

import pytest
from support import shell, write_frame

import lidartools

#: Each takes away, from our code alone or from all, something that a new release might.
CHANGES = {
    "a module": "sys.modules['numba.core.runtime'] = Without(sys.modules['numba.core.runtime'])",
    "a class": "sys.modules['numba.core.caching'] = Without(sys.modules['numba.core.caching'])",
    "a setting": "numba.config = Without(numba.config)",
    "the hook": "Dispatcher._cache = property(lambda _: NullCache(), lambda *_: None)",
    "the format": "del CompileResult._reduce, CompileResult._rebuild",
}
PROGRAM = """
import sys
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

class Without:
    def __init__(self, module):
        self.module = module

    def __getattr__(self, name):
        if sys._getframe(1).f_globals["__name__"].startswith("lidartools"):
            raise ImportError(name)
        return getattr(self.module, name)

{change}
from lidartools.cli.main import main
main()
"""


@pytest.mark.parametrize("change", CHANGES)
def test_a_command_runs_without(change):
    write_frame("data", [10, 10, 40])
    Path("changed.py").write_text(PROGRAM.format(change=CHANGES[change]))
    arguments = "sample data --method farthest --points 2 -o out.h5"
    done = shell(f"python changed.py {arguments}", env={"LIDARTOOLS_CACHE": "cache"})
    assert "compiling" in done.stderr
    expected = lidartools.sample("data", method="farthest", points=2)[0]["sample"]["index"]
    assert lidartools.open("out.h5")[0]["sample"]["index"].tolist() == expected.tolist()
    # The change took effect: our cache could keep nothing.
    assert not list(Path("cache").glob("*/*"))
