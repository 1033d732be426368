import numpy as np
import pytest
from PIL import Image

import mrfteach as mt
from tests.support import random_grid

PICTURE = mt.datasets.coffee(max_side=60)


def frame(demo):
    return demo.screen.frame["picture"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: mt.demos.ising(PICTURE, side=40),
        lambda: mt.demos.annealing(PICTURE),
        lambda: mt.demos.annealing(random_grid(0, (9, 7))),
        lambda: mt.demos.gibbs_and_mean_field(mt.datasets.FOLDER / "coins.png"),
        lambda: mt.demos.gibbs_and_mean_field(random_grid(0, (9, 7))),
        mt.demos.poses,
    ],
)
def test_a_demo_moves_and_reset_replays_it(make):
    demo, frames = make(), []
    for _ in range(2):
        demo.reset()
        start = frame(demo)
        demo.advance()
        demo.advance()
        frames.append(frame(demo))
        assert frames[-1] != start
    assert frames[0] == frames[1]


@pytest.mark.parametrize("sampler", ["gibbs", "metropolis", "wolff", "swendsen-wang"])
def test_each_ising_sampler_follows_the_field(sampler):
    demo = mt.demos.ising(side=16, rng=0)
    for name, value in {"sampler": sampler, "field": -0.5, "sweeps": 50}.items():
        demo.controls[name].value = value
    for _ in range(10):
        demo.advance()
    assert demo.state.mean() < -0.7


@pytest.mark.parametrize(
    ("make", "control"), [(lambda: mt.demos.tv(PICTURE), "weight"), (mt.demos.spectrum, "temperature")]
)
def test_a_still_demo_rests_until_a_control_moves(make, control):
    demo = make()
    before = frame(demo)
    demo.advance()
    assert demo.resting
    demo.controls[control].value = 0.7
    assert frame(demo) != before


def test_a_step_may_work_in_place_and_init_is_left_alone():
    init = np.zeros((2, 2))
    demo = mt.demos.live(lambda state, rng: state.fill(1), init)
    demo.advance()
    assert demo.state.all()
    assert not init.any()


def test_half_a_drawing_asks_for_the_rest(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "mine.png")
    demo = mt.demos.grabcut(tmp_path / "mine.png")
    demo.state.add("object", [[30, 12], [30, 20]])
    demo.advance()
    assert "background" in demo.state.caption
    demo.state.add("background", [[56, 3], [56, 36]])
    demo.advance()
    assert demo.state.cut.mask[15, 30]
