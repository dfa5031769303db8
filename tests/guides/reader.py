"""Following a guide as its reader would: each block in turn, in one folder."""

import contextlib
import io
import re
from pathlib import Path

from support import ROOT, run, shell

GUIDES = ROOT / "docs/guides"
#: Starting Python for each command would take most of the time, so bash only lists them.
_LISTING = 'lidartools() { printf "%s\\0" "$@" >> .commands; echo >> .commands; }\n'


def follow(name, names=None):
    """Runs the `sh` and `python` blocks. Returns each `text` block with what was printed before."""
    glimpses, printed, names = [], "", {} if names is None else names
    blocks = re.findall(r"```(\w*)\n(.*?)```", (GUIDES / f"{name}.md").read_text(), re.DOTALL)
    for language, block in blocks:
        if language == "sh":
            printed = _in_bash(block)
        elif language == "python":
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(block, names)
            printed = output.getvalue()
        elif language == "text":
            glimpses.append((block, printed))
    return glimpses


def assert_shown(glimpses):
    """The words are as the guide shows them. Digits may differ on another processor."""
    for shown, printed in glimpses:
        rest = _without_digits(printed)
        for piece in map(_without_digits, re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)):
            assert piece in rest, f"{shown}\nis not in:\n{printed}"
            rest = rest.partition(piece)[2] if piece else rest


def _in_bash(block):
    if re.search(r"\||^ls ", block, re.MULTILINE):
        done = shell(f"set -e; exec 2>&1\n{block}", status=None)
        assert done.returncode == 0, done.stdout
        return done.stdout
    Path(".commands").write_text("")
    shell(f"set -e\n{_LISTING}{block}")
    printed = ""
    for line in Path(".commands").read_text().splitlines():
        arguments = line.split("\0")[:-1]
        # These print a description's tables only to a terminal, which the reader has.
        if arguments[0] in ("describe", "merge"):
            arguments += ["--format", "table"]
        done = run(*arguments)
        printed += done.stderr + done.stdout
    return printed


def _without_digits(text):
    return " ".join(re.sub(r"\d+([.,]\d+)*", "#", text).split())
