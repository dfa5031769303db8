"""Scans with too few returns to show anything of their sensor."""

from support import error, write_frame


def test_one_return_shows_no_beams():
    write_frame("data", [10], xyz=[5, 1, -1])
    assert "do not show which beam" in error("augment", "data", "--beams", 32, "-o", "out.h5")
