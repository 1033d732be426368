"""The checks accept right answers in any form, and the statistical ones keep their stated error rates."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given

from mrfteach.grading import expect, expect_keeps_law, expect_law, expectations
from tests.support import seeds


@pytest.mark.parametrize("answer", [2, 2.0, np.int8(2), np.float32(2), np.array(2.0), Fraction(2), 2 + 0j])
def test_any_kind_of_number_is_accepted(answer):
    expect(answer, 2)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (None, "`return` missing"),
        ("[[1, 2], [3, 4]]", "real number"),
        ([[1, 2], [3]], "rectangular"),
        ([[1j, 2], [3, 4]], "real number"),
        ([1, 2, 3, 4], r"shape \(2, 2\)"),
        ([[1, 3], [2, 4]], "swapped"),
        ([[-1, -2], [-3, -4]], "sign"),
        ([[1, 2], [3, np.nan]], "NaN"),
        ([[2, 4], [6, 8]], "Doubled"),
        ([[1, 2], [3, 4.001]], "Look again"),
    ],
)
def test_a_wrong_answer_is_diagnosed(answer, told):
    with pytest.raises(AssertionError, match=told):
        expect(answer, [[1, 2], [3, 4]], {"Doubled": [[2, 4], [6, 8]]}, hint="Look again")


@pytest.mark.parametrize("states", [2, 5, 64])
def test_the_threshold_is_that_of_the_chi_squared_law(states, monkeypatch):
    """One in a million cannot be counted, so this counts at 2.326, or 1%: 20 of 2000, and 3 to 45 but once in 10⁶."""
    monkeypatch.setattr(expectations, "ALARM", 2.326)
    rng = np.random.default_rng(states)
    law = rng.dirichlet(np.ones(states))
    assert 3 <= sum(not expectations._fits(counts, law) for counts in rng.multinomial(2000, law, 2000)) <= 45


@given(seeds)
def test_a_right_sampler_passes_and_one_that_is_off_by_a_tenth_fails(seed):
    rng = np.random.default_rng(seed)
    expect_law(rng.choice(3, 2000, p=[0.2, 0.3, 0.5]), [2, 3, 5])
    with pytest.raises(AssertionError, match="Shifted"):
        expect_law(rng.choice(3, 2000, p=[0.3, 0.3, 0.4]), [2, 3, 5], {"Uniform": [1, 1, 1], "Shifted": [3, 3, 4]})


@pytest.mark.parametrize(
    ("samples", "told"),
    [
        ([0] * 999 + [1], "probability 0"),
        ([0, 7], "not one of"),
        ([[0]], "shape"),
        ([None], "None"),
        (None, "no samples"),
    ],
)
def test_impossible_samples_are_named(samples, told):
    with pytest.raises(AssertionError, match=told):
        expect_law(samples, [1, 0])


def test_a_law_that_is_almost_certain_is_tested_too():
    expect_law([0] * 4 + [1] * 996, [0.002, 0.998])
    with pytest.raises(AssertionError, match="Fair"):
        expect_law([0, 1] * 500, [0.002, 0.998], {"Stuck": [0.999, 0.001], "Fair": [1, 1]})


def test_a_test_too_small_to_fail_is_refused():
    with pytest.raises(ValueError, match="too few samples"):
        expect_law([0, 1, 1], [1, 1])


def test_a_chain_must_keep_its_law():
    law = np.array([0.8, 0.2])
    expect_keeps_law(lambda x, rng: 1 - x if rng.random() < law[1 - x] / law[x] else x, [0, 1], law)
    with pytest.raises(AssertionError, match="drifts"):
        expect_keeps_law(lambda x, rng: 1 - x if rng.random() < law[1 - x] / law[x] + 0.2 else x, [0, 1], law)
