"""Links lead somewhere, and the generated pages are current."""

# REQUIRES: pytest
# RUN: env PYTHONPATH=%S %{pytest} %s

import re

import pytest
from blocks import PAGES, ROOT

from smem_dev.projects import BUILD


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in get_anchors(target)


def test_the_reference_is_current():
    """If not, run `cmake --build build --target update-reference`."""

    def read(folder):
        return {file.name: file.read_text() for file in folder.glob("*.md")}

    assert read(ROOT / "docs/reference") == read(BUILD / "docs") != {}
