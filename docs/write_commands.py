"""Rewrite the end of commands.md from the commands' own help."""

import inspect
import textwrap
from pathlib import Path

import click

from lidartools.cli.main import lidartools

PAGE = Path(__file__).with_name("commands.md")
MARK = "<!-- `make docs` writes what follows from each command's help. -->\n"
SHARED = ("Reading", "Recordings", "Selection", "Running", "Output")


def page() -> str:
    root = click.Context(lidartools, info_name="lidartools")
    shared: dict[str, dict[str, str]] = {name: {} for name in SHARED}
    blocks = []
    for name in lidartools.list_commands(root):
        command = lidartools.get_command(root, name)
        context = click.Context(command, root, name)
        own, takes = {}, command.option_help(context)
        for section, records in takes.items():
            shared.get(section, own).update(records)
        own = {flags: words for flags, words in own.items() if "--help" not in flags}
        about, _, examples = inspect.cleandoc(command.help).partition("\b\n")
        usage = " ".join(["lidartools", name, *command.collect_usage_pieces(context)[1:]])
        groups = ", ".join(section.lower() for section in SHARED if section in takes)
        blocks += [f"## {name}", f"`{usage}`", about.strip()]
        blocks += ["```sh\n" + textwrap.dedent(examples.partition("\n")[2]) + "\n```"]
        blocks += [_table(own), groups and f"Shared options: {groups}."]
    common = [text for name in SHARED for text in (f"### {name}", _table(shared[name]))]
    head = PAGE.read_text().partition(MARK)[0] + MARK
    return "\n\n".join(filter(None, [head.strip(), "## Shared options", *common, *blocks])) + "\n"


def _table(options: dict[str, str]) -> str:
    rows = [
        f"`{flag}`\0{words}".replace("|", "\\|").replace("\0", " | ")
        for flag, words in options.items()
    ]
    return (
        "\n".join(f"| {row} |" for row in ["option | meaning", "--- | ---", *rows]) if rows else ""
    )


if __name__ == "__main__":
    PAGE.write_text(page())
