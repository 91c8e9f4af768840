import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from redness import GREEN, RED, overlap

from vegan_tf import Segmenter, VeganError
from vegan_tf.corrections.marks import Marks
from vegan_tf.corrections.scene import CELLS, cheapest_ways

Y, X = np.ogrid[:240, :360]
CENTRES = {"red": (70, 70), "other_red": (290, 70), "blue": (70, 175), "other_blue": (290, 175)}
DISCS = {name: np.hypot(X - x, Y - y) < 40 for name, (x, y) in CENTRES.items()}


def four_discs():
    pixels = np.full((240, 360, 3), GREEN, np.uint8)
    for name, disc in DISCS.items():
        pixels[disc] = RED if "red" in name else (40, 60, 230)
    return pixels


def holds(result, *names):
    return overlap(result.mask > 0, np.any([DISCS[name] for name in names], axis=0)) > 0.93


@pytest.fixture(scope="module")
def first(segmenter):
    result = segmenter(four_discs())
    assert holds(result, "red", "other_red")
    return result


def test_a_click_takes_the_whole_object_and_not_its_twin(first):
    kept, dropped = first.corrected(keep=[CENTRES["blue"]]), first.corrected(drop=[CENTRES["red"]])
    assert holds(kept, "red", "other_red", "blue") and holds(dropped, "other_red")
    for result in (kept, dropped):
        assert np.array_equal(result.alpha[:, 140:], first.alpha[:, 140:])
    assert not dropped.alpha[:, :140].any()


def test_a_click_near_the_rim_takes_it_too(first):
    assert holds(first.corrected(drop=(70, 40)), "other_red")


def test_a_click_that_is_already_right_changes_nothing(first):
    assert np.array_equal(first.corrected(keep=[CENTRES["red"]], drop=[(180, 120)]).alpha, first.alpha)


def test_a_box_keeps_what_it_frames_even_where_the_model_saw_nothing(first):
    assert holds(first.corrected(box=(20, 20, 120, 120)), "red")
    assert holds(first.corrected(box=(245, 130, 335, 220)), "other_blue")
    assert holds(first.corrected(box=(-50, -50, 120, 120), keep=[CENTRES["other_blue"]]), "red", "other_blue")


POINTS = st.lists(st.tuples(st.integers(0, 359), st.integers(0, 239)), min_size=1, max_size=6, unique=True)


@given(points=POINTS, split=st.integers(0, 6), beside=st.booleans())
def test_every_click_is_obeyed_in_any_order(first, points, split, beside):
    keep, drop = points[:split], points[split:]
    if beside and keep and (neighbour := (keep[0][0] ^ 1, keep[0][1])) not in points:
        drop = [*drop, neighbour]
    at_once = first.corrected(keep, drop)
    assert all(at_once.mask[y, x] for x, y in keep) and not any(at_once.mask[y, x] for x, y in drop)
    assert np.array_equal(first.corrected(drop=drop).corrected(keep=keep).alpha, at_once.alpha)


def test_a_later_click_overrules_one_on_the_same_pixel(first):
    assert holds(first.corrected(drop=[CENTRES["red"]]).corrected(keep=[CENTRES["red"]]), "red", "other_red")


def test_a_correction_builds_on_what_was_done_to_the_result_and_survives_pickling(first):
    shrunk = pickle.loads(pickle.dumps(first.corrected(drop=CENTRES["red"]))).grown(-10)
    assert np.array_equal(shrunk.corrected(keep=CENTRES["blue"]).alpha[:, 140:], shrunk.alpha[:, 140:])


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (900, 5)])
def test_odd_shapes_obey_too(segmenter, shape):
    result = segmenter(np.full((*shape, 3), GREEN, np.uint8))
    assert result.corrected(keep=[(0, 0)], box=(0, 0, 1, 1)).mask[0, 0] == 255


def test_the_shipped_model_is_corrected_from_its_tokens_alone(monkeypatch):
    segmenter = Segmenter.load()
    result = segmenter(four_discs())
    monkeypatch.setattr(type(segmenter._network), "look", None)
    corrected = result.corrected(keep=[CENTRES["blue"]], drop=[CENTRES[name] for name in DISCS if name != "blue"])
    assert holds(corrected, "blue")


@pytest.mark.parametrize("typed", ["120,80", " 120, 80 ", "(120, 80)", "120x80", "120 80", "120.6;80.2", [[120, 80]]])
def test_points_are_read_as_people_type_them(typed):
    assert Marks.parse(keep=typed).keep == ((120, 80),)


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ({"keep": [(360, 5)]}, "360,5 lies outside the photo, which is 360 wide"),
        ({"drop": "-1,5"}, "lies outside"),
        ({"keep": "1,2,3"}, "a point is X,Y"),
        ({"keep": "nose"}, "a point is X,Y"),
        ({"keep": [(float("nan"), 1)]}, "a point is X,Y"),
        ({"keep": [(0.5, 0.4)]}, "not in shares"),
        ({"keep": [(5, 5)], "drop": [(5, 5)]}, "both kept and dropped"),
        ({"box": (100, 100, 50, 60)}, "a box is LEFT,TOP,RIGHT,BOTTOM"),
        ({"box": (400, 0, 500, 50)}, "lies outside"),
        ({"keep": [(x, 1) for x in range(201)]}, "at most 200"),
    ],
)
def test_bad_marks_are_named(first, marks, cause):
    with pytest.raises(VeganError, match=cause):
        first.corrected(**marks)


def test_the_cheapest_way_goes_round_a_wall():
    down, across = np.ones((CELLS - 1, CELLS), np.float32), np.ones((CELLS, CELLS - 1), np.float32)
    across[:10, 4] = 100
    (start := np.zeros((CELLS, CELLS), bool))[0, 0] = True
    assert cheapest_ways(start, down, across)[0, [4, 5]].tolist() == [4, 25]


def test_the_command_marks_one_photo_and_makes_it_again_for_other_marks(command, redness_model, first, tmp_path):
    Image.fromarray(four_discs()).save(photo := tmp_path / "a.png")
    line = ["vegan_segment", f"--model={redness_model}", f"--output_dir={tmp_path}/out", "--write=alpha"]
    for marks in (["--drop=290,70"], ["--keep=70,175", "--keep=290,175", "--drop=70,70"]):
        assert command(*line, *marks, photo).returncode == 0
    expected = first.corrected(keep=[(70, 175), (290, 175)], drop=[(70, 70)]).alpha
    assert np.array_equal(Image.open(tmp_path / "out/alpha/a.png"), expected)
    assert "mark one photo" in command(*line, "--box=0,0,9,9", tmp_path).stderr
