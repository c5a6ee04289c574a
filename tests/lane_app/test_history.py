import json

import pytest

from core.errors import InputError
from core.lane_file import lane_to_bytes
from lane_app import history
from lane_app.history import History, save_lane
from lane_app.settings import SHIPPED_MODEL, load_lane, model_path_of
from tests.lanes import SIDE_LANE

MODEL = SHIPPED_MODEL.read_bytes()


def text(number):
    return lane_to_bytes(SIDE_LANE) + f"# version {number}\n".encode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "north.toml"


def model_of(path):
    model_path = model_path_of(load_lane(path), path)
    return model_path and model_path.read_bytes()


def test_each_rollback_goes_one_further_back_with_the_model(path, wheelset):
    path.write_bytes(text(0))
    save_lane(path, text(1), "calibrate auto")
    save_lane(path, text(2), "calibrate adapt", MODEL)
    assert model_of(path) == MODEL
    assert "calibrate adapt  (in use)" in wheelset("calibrate", "rollback", "--lane", path, "--list").stdout
    assert "shipped model" in wheelset("calibrate", "rollback", "--lane", path).stdout
    assert (path.read_bytes(), model_of(path)) == (text(1), None)
    History(path).roll_back()
    assert path.read_bytes() == text(0)
    with pytest.raises(InputError, match="no earlier version"):
        History(path).roll_back()
    assert path.read_bytes() == text(0)


@pytest.mark.parametrize("edit", [text(9), b"\xff not a lane", b""])
def test_an_edit_by_hand_is_undone_first_and_is_not_lost(path, edit):
    save_lane(path, text(1), "first")
    save_lane(path, text(2), "second")
    path.write_bytes(edit)
    assert History(path).roll_back().note == "second"
    undone = [json.loads(each.read_text())["text"] for each in History(path).folder.glob("*.undone")]
    assert [each.encode(errors="surrogateescape") for each in undone] == ([edit] if edit else [])


def test_a_model_that_was_overwritten_comes_back(path):
    own = path.with_name("own.model")
    own.write_bytes(MODEL)
    save_lane(path, text(0), "first")
    save_lane(path, text(1).replace(b"# model =", b'model = "own.model"'), "second")
    own.write_bytes(b"oops")
    History(path).roll_back()
    assert (model_of(path), own.read_bytes()) == (MODEL, b"oops")
    History(path).roll_back()
    assert path.read_bytes() == text(0)


@pytest.mark.parametrize(("data", "model"), [(b"version = 1\n", None), (text(2), b"no model")])
def test_bad_input_changes_nothing(path, data, model):
    save_lane(path, text(1), "first")
    with pytest.raises(InputError):
        save_lane(path, data, "second", model)
    assert (path.read_bytes(), len(History(path).revisions())) == (text(1), 1)


def test_history_is_bounded_and_passes_over_damage(path, monkeypatch):
    monkeypatch.setattr(history, "KEPT", 4)
    for number in range(7):
        save_lane(path, text(number), "auto", None if number else MODEL)
    files = sorted(History(path).folder.iterdir())
    assert [each.suffix for each in files] == [".json"] * 4
    files[-2].write_bytes(bytes(100))
    History(path).roll_back()
    assert path.read_bytes() == text(4)


@pytest.mark.parametrize("setting", ['source = "rtsp://admin:marker@127.0.0.1/x"', 'password = "a marker"'])
def test_a_password_that_was_typed_into_the_file_is_neither_shown_nor_kept(path, wheelset, setting):
    save_lane(path, text(1), "first")
    path.write_bytes(text(1).replace(b"# source =", setting.encode(), 1))
    done = wheelset("calibrate", "rollback", "--lane", path)
    shown_and_kept = [done.stdout, *(each.read_text() for each in History(path).folder.glob("*.undone"))]
    assert [("***" in each, "marker" in each) for each in shown_and_kept] == [(True, False)] * 2


def test_rollback_cuts_a_long_line_short(path, wheelset):
    save_lane(path, text(1), "first")
    save_lane(path, text("9" * 4000), "second")
    removed, added, _ = wheelset("calibrate", "rollback", "--lane", path).stdout.splitlines()
    assert (len(removed), added) == (120, "+ # version 1")
