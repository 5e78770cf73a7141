"""Building, revising, indexing and showing masses."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusion_sim.belief import Frame, Mass, TooLargeError, combine


def test_a_label_is_one_class_not_its_letters():
    frame = Frame(["tank", "t", "a", "n", "k"])
    mass = Mass(frame, {"tank": 1})
    assert mass.belief().tolist() == [1, 0, 0, 0, 0]
    assert (mass.plausibility("tank"), mass.plausibility(list("tank"))) == (1, 0)


def test_numpy_labels_are_plain_labels():
    frame = Frame(np.array([3, 0]))
    assert repr(frame) == "Frame([3, 0])"
    assert Mass(frame, {np.int64(0): 1}).belief(0) == 1


BAD_CALLS = {
    "NaN": lambda f, m: Mass(f, {"tank": np.nan, "car": 1}),
    "negative": lambda f, m: Mass(f, {"tank": -0.5, "car": 1.5}),
    "sum is 0.9 in batch item 1": lambda f, m: Mass(f, {"tank": [1, 0.9]}),
    "sum is 0": lambda f, m: Mass(f, {}),
    "unknown class 'bus'": lambda f, m: Mass(f, {"bus": 1}),
    "unknown class 'van'": lambda f, m: m.belief(["car", "van"]),
    "more than once": lambda f, m: Mass(f, {"tank": 0.5, ("tank",): 0.5}),
    "frames differ": lambda f, m: m & Mass.vacuous(Frame(f.classes[::-1])),
    r"shape \(..., 4\)": lambda f, m: Mass.from_singletons(f, [0.5, 0.5, 0]),
    r"shape \(..., 8\)": lambda f, m: Mass.from_dense(f, 1.0),
    "weights must be finite": lambda f, m: Mass.from_weights(f, [np.inf, 0, 0]),
    "neither one class": lambda f, m: m.to_singletons(),
    "do not broadcast": lambda f, m: Mass.vacuous(f, 2) & Mass.vacuous(f, 3),
    "between 0 and 1, not 1.1": lambda f, m: m.discount(1.1),
    "between 0 and 1, not nan": lambda f, m: m.discount([1, np.nan]),
    "age must": lambda f, m: m.discount_by_age(-1, 1),
    "half_life": lambda f, m: m.discount_by_age(1, 0),
    "unknown rule 'pcr7'": lambda f, m: combine([m], "pcr7"),
    "at least one mass": lambda f, m: combine([]),
    "axis 0 is empty": lambda f, m: Mass.vacuous(f, 0).combine_along(),
    "axis 0 is out of bounds": lambda f, m: m.accumulate(),
    "'car' must be in exactly one": lambda f, m: m.coarsen({"heavy": ["tank", "truck"]}),
    "repeated": lambda f, m: Frame(["a", "a"]),
    "at least one class": lambda f, m: Frame([]),
}
WRONG_TYPES = {
    "ordered list": lambda f, m: Frame("tank"),
    "expected a Frame": lambda f, m: Mass(["a"], {"a": 1}),
    "expected a Mass": lambda f, m: combine([m, {"tank": 1}]),
    "selects batch items": lambda f, m: m["tank"],
}


@pytest.mark.parametrize("message", [*BAD_CALLS, *WRONG_TYPES])
def test_bad_input(frame, m, message):
    with pytest.raises(ValueError if message in BAD_CALLS else TypeError, match=message):
        (BAD_CALLS | WRONG_TYPES)[message](frame, m)


def test_dense_form_is_refused_for_large_frames():
    with pytest.raises(TooLargeError, match="20 classes"):
        Mass.vacuous(Frame(range(70))).to_dense()


def test_round_trips(draw):
    mass = draw(2, 3)
    for copy in (Mass(mass.frame, mass.to_dict()), pickle.loads(pickle.dumps(mass))):
        assert copy.frame == mass.frame
        assert_allclose(copy.to_dense(), mass.to_dense())


def test_singleton_layout(frame):
    mass = Mass.from_singletons(frame, [0.1, 0.2, 0, 0.7])
    assert_allclose(mass.to_dense(), [0, 0.1, 0.2, 0, 0, 0, 0, 0.7])
    assert_allclose(mass.to_singletons(), [0.1, 0.2, 0, 0.7])
    assert_allclose(mass.ignorance(), 0.7)


def test_a_frame_of_one_class():
    frame = Frame(["only"])
    mass = Mass.from_singletons(frame, [0.3, 0.7]) & Mass.from_weights(frame, [2.0])
    assert mass.discount(0.5).probability().tolist() == [1]
    assert mass.to_singletons().tolist() == [1, 0]


def test_results_do_not_share_memory_with_the_mass(frame):
    values = np.array([0.1, 0.2, 0.3, 0.4])
    mass = Mass.from_singletons(frame, values)
    for array in (values, mass.belief(), mass.log_plausibility(), mass.to_weights()):
        array[:] = 9
    assert_allclose(mass.to_singletons(), [0.1, 0.2, 0.3, 0.4])


@pytest.mark.parametrize(
    "index", [1, np.s_[:, 1:], np.s_[..., 0], np.s_[None], np.s_[[0, 1], :, [1, 0]], [True, False]]
)
def test_indexing_follows_numpy(draw, index):
    mass = draw(2, 3, 2)
    assert_allclose(mass[index].ignorance(), mass.ignorance()[index])


def test_stack_and_reshape(draw):
    a, b = draw(3), draw()
    stacked = Mass.stack([a, b], axis=-1)
    assert_allclose(stacked[:, 0].to_dense(), a.to_dense())
    assert_allclose(stacked[2, 1].to_dense(), b.to_dense())
    assert_allclose(stacked.reshape(-1).to_dense(), stacked.to_dense().reshape(6, 16))


def test_plausibility_transform(m):
    assert_allclose(m.probability("plausibility"), np.array([1, 0.4, 0.3]) / 1.7)


def test_conditioning(m):
    given = m.condition(["truck", "car"])
    assert given.to_dict() == pytest.approx({("truck",): 0.25, ("truck", "car"): 0.75})


def test_discount_broadcasts(m):
    assert_allclose(m.discount([[1], [0.5], [0]]).ignorance(), [[0.3], [0.65], [1]])
    assert_allclose(m.discount_by_age([0, 10, 20], half_life=10).belief("tank"), [0.6, 0.3, 0.15])


def test_contextual_discounting(frame, m):
    report = Mass(frame, {"tank": 1}).discount_by_context({"tank": 0.1, "truck": 0.9, "car": 0.6})
    assert report.to_dict() == pytest.approx(
        {("tank",): 0.54, ("tank", "truck"): 0.06, ("tank", "car"): 0.36, frame.all: 0.04}
    )
    classical = m.discount([0.8, 1]).to_dense()
    assert_allclose(m.discount_by_context({frame.all: [0.8, 1]}).to_dense(), classical)


def test_coarsen_and_refine(frame, m):
    groups = {"armed": "tank", "unarmed": ["truck", "car"]}
    coarse = m.coarsen(groups)
    assert coarse.to_dict() == pytest.approx({("armed",): 0.6, ("armed", "unarmed"): 0.4})
    fine = Mass(coarse.frame, {"unarmed": 0.7, "armed": 0.3}).refine(frame, groups)
    assert fine.to_dict() == pytest.approx({("tank",): 0.3, ("truck", "car"): 0.7})


def test_text(frame, m):
    assert repr(m) == "Mass({tank}: 0.6, {tank, truck}: 0.1, Ω: 0.3)"
    assert repr(Mass.from_weights(frame, [5000, 0, 0])) == "Mass({tank}: 1, Ω: exp(-5000))"
    large = Mass.from_weights(Frame(range(1000)), np.ones((10, 10, 1000)))
    assert repr(large).startswith("Mass of shape (10, 10)\n  [0, 0] {0}: ")
    assert len(repr(large)) < 2000


def test_labels_stay_text():
    mass = Mass(Frame(["<script>", "\x1b[2J"]), {"<script>": 0.25, "\x1b[2J": 0.75})
    assert "<th>{&lt;script&gt;}</th><td>0.25</td>" in mass._repr_html_()
    assert "\x1b" not in repr(mass)
