"""The viewer's script, style and records as HTML that needs no other file."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lidartools.core.errors import printable
from lidartools.render.viewer.packing import Record

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./([\w-]+\.js)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)


@dataclass(frozen=True)
class Embedded:
    #: For the end of a page's body.
    html: str
    #: What the page's Content-Security-Policy must allow, each with its quotes.
    script_source: str
    style_source: str


def embed(
    records: Sequence[Record],
    entry: str = "dialog.js",
    settings: Mapping[str, Any] | None = None,
    styles: Sequence[str] = ("viewer.css",),
) -> Embedded:
    """The module `entry` runs, and gets the records and `settings` from `pageData()`.

    With the default, a click on any element with `data-excerpt="N"` opens record N over the page.
    """
    script = _bundle(entry)
    style = "".join((_FOLDER / name).read_text("utf-8") for name in styles)
    data = json.dumps({"records": records, "settings": settings or {}}, allow_nan=False)
    # No name can then end the element that holds it.
    data = data.replace("<", "\\u003c")
    elements = [
        f"<style>{style}</style>",
        f'<script type="application/json" id="viewer-data">{data}</script>',
        f'<script type="module">{script}</script>',
    ]
    return Embedded("\n".join(elements), _hash_source(script), _hash_source(style))


def whole_page(
    title: str,
    records: Sequence[Record],
    entry: str = "frames.js",
    settings: Mapping[str, Any] | None = None,
    styles: Sequence[str] = ("viewer.css",),
) -> str:
    """A page that the module `entry` fills."""
    viewer = embed(records, entry, settings, styles)
    policy = (
        f"default-src 'none'; script-src {viewer.script_source}; style-src {viewer.style_source}; "
        "base-uri 'none'; form-action 'none'"
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{html.escape(printable(title))}</title>
</head>
<body class="viewer-page">
<noscript>This 3D view needs JavaScript.</noscript>
{viewer.html}
</body>
</html>
"""


def _bundle(entry: str) -> str:
    """A module and all that it imports as one script, each in a scope of its own.

    A page opened from a file cannot import. Modules may use named imports and exports alone.
    """
    scopes: dict[str, str] = {}

    def add(name: str) -> None:
        source = (_FOLDER / "js" / name).read_text("utf-8")
        for _, imported in _IMPORT.findall(source):
            if imported not in scopes:
                add(imported)
        exported = ", ".join(found[2] for found in _EXPORT.finditer(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r'const \1 = modules["\2"];', source))
        scopes[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'

    add(entry)
    return "\nconst modules = {};\n" + "".join(scopes.values())


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
