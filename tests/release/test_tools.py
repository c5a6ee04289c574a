"""The pinned versions, and the scripts that make and check a release."""

import re

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from core.errors import InputError
from tests.conftest import REPOSITORY
from tools import arm64, bundle

CAR = {"event": "vehicle", "seq": 1, "axles": 2, "flags": [], "start_s": 1.0, "end_s": 2.0, "axle_times_s": [1.2, 1.8]}


@pytest.mark.parametrize("python", bundle.PYTHONS)
def test_each_python_has_one_pin_for_each_library_and_within_its_bounds(python):
    pins = [pin.split("==") for pin in bundle.pins("aarch64", python)]
    assert len(dict(pins)) == len(pins)
    for wanted in map(Requirement, bundle.PROJECT["dependencies"]):
        assert dict(pins)[canonicalize_name(wanted.name)] in wanted.specifier


def test_pins_follow_the_box_and_not_the_python_that_builds_the_bundle():
    majors = [[pin[:6] for pin in bundle.pins("x86_64", python) if pin[:4] == "av=="] for python in ("3.11", "3.12")]
    assert majors == [["av==18"], ["av==19"]]


@pytest.mark.parametrize("name", ["constraints.txt", "constraints-dev.txt"])
def test_constraints_are_exact_versions_with_no_address(name):
    lines = [line for line in (REPOSITORY / name).read_text().splitlines() if line[0] != "#"]
    assert [line for line in lines if not re.fullmatch(r"[\w-]+==[\w.]+( ; [^/]+)?|-c constraints.txt", line)] == []


def test_ci_runs_the_newest_python_that_is_listed():
    assert f"NEWEST={bundle.PYTHONS[-1]}\n" in (REPOSITORY / ".ci/run").read_text()


@pytest.mark.parametrize(("processor", "python", "message"), [("i386", "3.11", "or arm64"), ("arm64", "3.9", "3.9 is")])
def test_a_bundle_for_an_unsupported_box_is_refused(tmp_path, processor, python, message):
    with pytest.raises(InputError, match=message):
        bundle.build(processor, [python], tmp_path / "dist")
    assert not (tmp_path / "dist").exists()


def test_arm64_must_give_the_same_counts_and_may_give_other_times():
    assert arm64.compare([CAR], [CAR | {"end_s": 2.04, "flags": ["boundary"]}]) == (
        True,
        "The counts agree. Times differ by at most 0.040 s, and flags on 1 of 1.",
    )
    for here, there in (([CAR], [CAR | {"axles": 3}]), ([CAR], []), ([], [])):
        assert not arm64.compare(here, there)[0]
