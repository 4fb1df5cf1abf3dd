"""The manual's commands work, and its links lead somewhere."""

import os
import re

import pytest
from support.harness import BUILD, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands_of(page):
    blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
    return re.findall(r"^\$ ((?:.*\\\n)*.*)", "".join(blocks), re.M)


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", filter(commands_of, PAGES), ids=lambda page: page.name)
def test_the_commands_of_a_page(page, tmp_path):
    path = os.pathsep.join([str(BUILD), str(BUILD / "examples"), os.environ["PATH"]])
    run("bash", "-exc", "\n".join(commands_of(page)), cwd=tmp_path, env={"PATH": path})


@each_page
def test_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


def test_the_readme_lists_every_page():
    assert not [
        page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()
    ]
