import json
import sys
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy.signal import correlate

from tracker import net
from tracker.appearance import Appearance, Sighting
from tracker.convolution import Convolution
from tracker.particles import Particles
from tracker.rigid import RigidModel
from tracker.rivals import Rivals
from tracker.view import View


@pytest.mark.parametrize(("side", "stride", "outputs"), [(3, 1, 16), (3, 2, 35), (1, 1, 7)])
def test_convolution_agrees_with_scipy(side, stride, outputs):
    rng = np.random.default_rng(0)
    image, kernel, bias = (
        rng.normal(size=(9, 7, 5)),
        rng.normal(size=(side, side, 5, outputs)),
        rng.normal(size=outputs),
    )
    padded = np.pad(image, [(side // 2, side // 2)] * 2 + [(0, 0)])
    wanted = np.dstack([correlate(padded, kernel[..., n], "valid") for n in range(outputs)])[::stride, ::stride] + bias
    assert Convolution(kernel, bias, stride, rectified=False)(image) == pytest.approx(wanted, abs=1e-4)
    assert Convolution(kernel, bias, stride)(image) == pytest.approx(wanted.clip(0), abs=1e-4)


RAMP = np.dstack([*np.meshgrid(np.arange(256), np.arange(256)), np.full((256, 256), 77)]).astype(np.uint8)


@settings(max_examples=60)
@given(
    centre=st.tuples(st.floats(100, 156), st.floats(100, 156)),
    step=st.tuples(st.floats(0.2, 14), st.floats(0.2, 14)),
    bayer=st.sampled_from([None, "rggb", "grbg", "gbrg", "bggr"]),
)
def test_a_window_samples_where_it_says(_stage, centre, step, bayer):
    window = View(_stage.mosaic(RAMP, bayer) if bayer else RAMP, bayer).window(np.array(centre), np.array(step), 9)
    x, y = (middle - 0.5 + pitch * np.arange(-4, 5) for middle, pitch in zip(centre, step, strict=True))
    assert np.abs(window - np.dstack([*np.meshgrid(x, y), np.full((9, 9), 77)])).max() < 1.6


def sighting(x, odds, noise=1.0):
    return Sighting(np.array([x, 0.0]), np.full(2, noise), np.full(2, 20.0), 0.1, odds)


def test_the_posterior_prefers_the_predicted_path_to_a_stronger_peak_that_flashes_up_beside_it():
    particles = Particles(np.zeros(2), np.random.default_rng(0))
    for n in range(1, 30):
        particles.predict(2.0)
        belief = particles.weigh([sighting(5 * n, 4), *[sighting(5 * n - 25, 6)] * (n > 27)], 20, 1)
    assert belief.centre == pytest.approx((145, 0), abs=0.5)
    assert particles.velocities.mean(1) == pytest.approx((5, 0), abs=0.8)


def test_the_posterior_smooths_a_noisy_peak_and_keeps_a_sharp_one():
    rng = np.random.default_rng(0)
    for noise, most in ((3.0, 2.4), (0.02, 0.025)):
        particles, errors = Particles(np.zeros(2), rng), []
        for _ in range(200):
            particles.predict(0.5)
            errors.append(particles.weigh([sighting(rng.normal(0, noise), 6, noise)], 20, 1).centre[0])
        assert np.std(errors) < most


def test_the_weights_say_how_they_were_made_and_newer_ones_are_refused(tmp_path):
    with safe_open(str(net.WEIGHTS), "numpy") as file:
        assert json.loads(file.metadata()["about"])["command"].startswith("tools/train_tracker.py")
    save_file(load_file(str(net.WEIGHTS)), tmp_path / "new.safetensors", {"version": "2"})
    with pytest.raises(ValueError, match="version 2"):
        net.Net(tmp_path / "new.safetensors")


def test_the_tracker_runs_the_net_that_the_trainer_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2] / "tools"), *sys.path])
    import torch
    import train_tracker
    from tracker_pairs import Examples

    torch.manual_seed(0)
    trained, examples = train_tracker.Net(), Examples(0, backdrops=2, objects=3)
    batch = [examples.draw() for _ in range(16)]
    inputs = [torch.from_numpy(np.stack([each[n] for each in batch])).permute(0, 3, 1, 2) for n in range(4)]
    with torch.no_grad():
        for _ in range(8):  # gives the batch norms something to fold in
            trained(*inputs)
        train_tracker.export(trained, tmp_path / "net.safetensors", {})
        votes, mask = trained.eval()(*inputs)
    ours, example = net.Net(tmp_path / "net.safetensors"), batch[0]
    reading = ours.read(
        ours.features(example.window), ours.look(example.first), ours.look(example.recent), example.motion
    )
    assert votes[0].std((1, 2)).min() > 0.01
    assert reading.votes == pytest.approx(votes[0].permute(1, 2, 0).numpy(), abs=2e-3)
    assert ours.mask(reading) == pytest.approx(mask[0].sigmoid().numpy(), abs=2e-3)


def test_a_poor_look_alike_does_not_claim_a_far_better_likeness_at_its_place():
    rivals, target = Rivals(), np.zeros(2)
    rivals.note([sighting(40, 3.2)], target, np.full(2, 20))
    assert rivals.claims(sighting(38, 4), target, 20)
    assert not rivals.claims(sighting(38, 8), target, 20)


@pytest.mark.parametrize(("start", "takes_over"), [(18, True), (60, False)], ids=["parts", "was always apart"])
def test_a_better_likeness_takes_over_only_if_it_came_out_of_the_box(start, takes_over):
    rivals, offsets = Rivals(), []
    for n in range(4):
        rivals.predict()
        rivals.note([sighting(start + 2 * n, 6)], np.zeros(2), np.full(2, 20))
        offsets.append(rivals.usurper(3.5))
    assert any(each is not None for each in offsets) == takes_over
    assert rivals.contested == takes_over


def test_a_likeness_along_a_slim_target_is_no_rival_but_one_beside_it_is():
    for size, claimed in (((40, 10), False), ((10, 40), True)):
        rivals = Rivals()
        rivals.note([sighting(24, 4)], np.zeros(2), np.array(size))
        assert rivals.claims(sighting(24, 4), np.zeros(2), 20) == claimed


@pytest.mark.parametrize(("ball", "sky", "opposite"), [(250, 140, True), (90, 200, False), (70, 20, False)])
def test_white_for_black_is_opposite_but_other_light_or_another_backdrop_is_not(ball, sky, opposite):
    def view(ball, sky):
        return View(cv2.circle(np.full((120, 120), sky, np.uint8), (60, 60), 18, ball, -1))

    centre, size = np.full(2, 60.5), np.full(2, 37.0)
    assert Appearance(view(70, 140), centre, size).is_opposite(view(ball, sky), centre, size) == opposite


@pytest.mark.parametrize(("misfit", "worn"), [(0.0002, False), (0.004, True)])
def test_only_a_flawless_cut_out_outranks_an_outline_that_has_moved(monkeypatch, misfit, worn):
    monkeypatch.setattr("tracker.rigid.Matte", lambda *_: Mock(scale=1.0))
    rigid = RigidModel(None, None, None, None, Mock())
    for _ in range(10):
        rigid.accept(Mock(misfit=misfit, scale=1.0, angle=0.0))
    rigid.outgrown()
    assert rigid.worn == worn
