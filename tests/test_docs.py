"""The docs' examples run, and their links and names lead somewhere."""

import pkgutil
import re

import pytest
from examples import ROOT, blocks, run_examples

from frontend.recipe.config import Config

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [own for own in PAGES if {"sh", "python"} & {kind for kind, _ in blocks(own)}]


def named(page):
    return page.name


@pytest.mark.parametrize("page", [p for p in WITH_EXAMPLES if p.name != "kaldi.md"], ids=named)
def test_the_examples_run(page, tmp_path, distant):
    """`make test-kaldi` runs those that need Kaldi."""
    assert run_examples(page, tmp_path, distant)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings}


def test_every_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", ROOT / "data/README.md"]:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                name,
                anchor,
            )


def test_every_equation_of_both_papers_is_mapped_to_code_that_exists():
    text = (ROOT / "docs/methods.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+) \|.*\|(.*)\|$", text, re.MULTILINE)
    assert [int(number) for number, _ in rows] == [*range(1, 16), *range(1, 8)]
    for _, cell in rows:
        names = re.findall(r"`([\w.]+)`", cell)
        assert names and all(pkgutil.resolve_name(f"frontend.{own}") for own in names)


def test_every_setting_is_in_the_manual():
    text = (ROOT / "docs/recipes.md").read_text("utf-8")
    assert not [name for name in Config.model_fields if f"`{name}`" not in text]
