"""The Tab key, through the script that the manual tells bash users to load."""

import pytest
from support import shell

#: compopt works only while a real Tab is being answered, so this one prints what it was asked.
TAB = """
_LIDARTOOLS_COMPLETE=bash_source lidartools > completion && . ./completion
compopt() {{ echo "$2"; }}
COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
$(complete -p lidartools | grep -o '_lidartools\\w*') lidartools
echo "${{COMPREPLY[@]}}"
"""
FILES = "default"


@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("lidartools ev", "evaluate"),
        ("lidartools evaluate --match n", "nearest"),
        ("lidartools evaluate --cal", "--calibration"),
        ("lidartools describe da", FILES),
        ("lidartools describe -o sc", FILES),
    ],
)
def test_tab_completes(line, completed):
    assert shell(TAB.format(line=line)).stdout.strip() == completed
