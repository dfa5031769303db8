"""What the project promises of itself."""

import ast
import importlib.util
import re
import shutil

import pytest
from support import ROOT

#: From the top down. Folders on one level do not import each other.
LEVELS = [
    {"cli"},
    {"api"},
    {"render", "learn"},
    {"run"},
    {"sources"},
    {"ops", "formats", "store"},
    {"kernels"},
    {"core"},
]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_imports_point_down_and_only_the_networks_import_torch():
    level = {folder: number for number, folders in enumerate(LEVELS) for folder in folders}
    for path in (ROOT / "lidartools").glob("*/**/*.py"):
        own = path.relative_to(ROOT).parts[1]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package, folder, *_ = [
                    *(getattr(node, "module", None) or node.names[0].name).split("."),
                    own,
                ]
                assert package != "torch" or "networks" in path.parts, path
                assert package != "lidartools" or folder == own or level[folder] > level[own], path


def test_the_command_reference_is_current():
    specification = importlib.util.spec_from_file_location(
        "writer", ROOT / "docs/write_commands.py"
    )
    writer = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(writer)
    assert writer.PAGE.read_text() == writer.page(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^):]+)\)", page.read_text()):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings], target


def test_the_python_page_runs(drives):
    shutil.copy(drives, "drives.h5")
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL
    ):
        exec(block, names)
    assert names["centroids"].shape[1] == 3
