"""The docs' Python examples run, and their links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import require

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    code
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
]


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(code, ionosphere, tmp_path, monkeypatch):
    """Each holds its own assertions."""
    shutil.copytree(ionosphere[0], tmp_path / "slimsvm-out")
    monkeypatch.chdir(tmp_path)
    assert "assert " in code
    exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert section in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_shell_example_ends_in_a_simulated_core(ionosphere, tmp_path):
    require("iverilog")
    shutil.copytree(ionosphere[0], tmp_path / "slimsvm-out")
    (script,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/verilog.md").read_text("utf-8"), re.S)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=os.environ | path)
    assert printed.split()[-1] == b"PASS"
