"""The manual names what the product has, and its links lead somewhere."""

import re
from pathlib import Path
from typing import get_args

import pytest
from packaging.version import Version

from core.events import Flag
from core.lane import Lane
from tools.bundle import PROJECT, pins

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_reference_has_every_key_of_a_lane_file_and_no_other():
    parts = re.split(r"## `\[(\w+)\]`", (ROOT / "docs/lane-file.md").read_text())[1:]
    listed = {name: re.findall(r"^\| `(\w+)`", text, re.M) for name, text in zip(parts[::2], parts[1::2], strict=True)}
    sections = {
        name: next(each for each in (field.annotation, *get_args(field.annotation)) if hasattr(each, "model_fields"))
        for name, field in Lane.model_fields.items()
    }
    assert listed == {name: list(section.model_fields) for name, section in sections.items()}


def test_every_flag_is_explained():
    assert set(Flag) <= set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/counting.md").read_text(), re.M))


def test_the_changelog_begins_with_this_version_and_versions_rise():
    versions = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.M)
    assert versions[0] == PROJECT["version"]
    assert versions == sorted(set(versions), key=Version, reverse=True)


def test_every_library_that_goes_onto_a_box_has_its_licence_listed():
    table = (ROOT / "docs/licences.md").read_text().partition("## The libraries")[2]
    assert set(re.findall(r"`([\w-]+)`", table)) == {pin.partition("==")[0] for pin in pins("x86_64", "3.11")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
