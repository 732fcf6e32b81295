"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.servers import KEY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNERS = {
    "```python\n": [sys.executable, "-c"],
    "```sh\n# runs against a server\n": ["bash", "-euo", "pipefail", "-c"],
}


def examples():
    for page in PAGES:
        for opening, runner in RUNNERS.items():
            if blocks := re.findall(rf"{opening}(.*?)^```", page.read_text(), re.S | re.M):
                yield pytest.param([*runner, "\n".join(blocks)], id=f"{page.stem}-{opening[3:5]}")


@pytest.mark.parametrize("command", list(examples()))
def test_a_pages_examples_run(command, server, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"LABKIN_URL": server.url, "LABKIN_API_KEY": KEY, "PATH": path}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
