import re

import pytest

from tests.docs.markdown import FENCED, PAGES, ROOT, read_page


def find_links(page):
    prose = re.sub("`[^`]*`", "", FENCED.sub("", read_page(page)))
    return [link.partition("#")[::2] for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def resolve_link(page, path):
    return ((ROOT / page).parent / path).resolve() if path else ROOT / page


def find_anchors(page):
    """Return the anchors that GitHub generates from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", read_page(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_link_targets_and_anchors_exist(page):
    for path, anchor in find_links(page):
        assert resolve_link(page, path).exists(), path
        assert not anchor or anchor in find_anchors(resolve_link(page, path)), f"{path}#{anchor}"


def test_every_page_is_linked_from_another():
    linked = {resolve_link(page, path) for page in PAGES for path, _ in find_links(page) if path}
    assert [page for page in PAGES if "/" in page and ROOT / page not in linked] == []


def test_code_overview_names_every_package_and_only_existing_files():
    named = set(re.findall(r"`([\w/.]+(?:/|\.py|\.md))`", read_page("docs/code.md")))
    package = ROOT / "tf_rnnt"
    assert [name for name in named if not (package / name).exists() and not (ROOT / name).exists()] == []
    parts = {path.name + "/" * path.is_dir() for path in package.glob("[a-z]*") if path.suffix in ("", ".py")}
    assert parts - named == set()
