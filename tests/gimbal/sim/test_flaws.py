import cv2
import numpy as np
import pytest

from drivers import HeadCommand
from gimbal.sim.scenario import Scenario

CLEAN = {"sim.noise": 0, "sim.jitter_ms": 0}


def ball(at=(0, 100, 30), velocity=(0, 0, 0), clouds=0.0, offset=(0, 0)):
    thing = {"model": "ball", "size": 0.5, "colour": (0, 0, 0), "line": {"start": at, "velocity": velocity}}
    return Scenario(seconds=60, offset=offset, scene={"clouds": clouds, "landscape": "none"}, objects={"ball": thing})


def film(simulation, count):
    simulation.start(simulation.clock.now())
    return [simulation.camera.read(1.0) for _ in range(count)]


def darkest(frame):
    grey = frame.image if frame.image.ndim == 2 else frame.image[..., 0]
    moments = cv2.moments(np.maximum(0.6 * np.median(grey) - grey, 0))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5


@pytest.mark.parametrize("layout", ["bgr", "mono", "rggb"])
def test_shimmer_moves_a_still_target_by_what_the_table_says(simulate, layout):
    simulation = simulate(ball(), CLEAN | {"sim.shimmer_px": 1.0, "camera.pixel_format": layout})
    places = np.array([darkest(frame) for frame in film(simulation, 200)])
    assert places.std(axis=0) == pytest.approx([0.9, 0.9], abs=0.3)
    assert np.corrcoef(places[1:, 0], places[:-1, 0])[0, 1] > 0.5


def test_the_truth_follows_a_target_through_a_distorting_lens(simulate):
    plain, barrel = (simulate(ball(offset=(3.5, 2)), CLEAN | {"sim.distortion": share}) for share in (0, -0.1))
    (straight,), (bent,) = film(plain, 1), film(barrel, 1)
    assert np.hypot(*(darkest(straight) - darkest(bent))) > 5
    assert darkest(bent) == pytest.approx(barrel.truth(bent).centre, abs=0.2)


def test_a_rolling_shutter_sees_the_lower_rows_later(simulate):
    def place(readout_ms):
        simulation = simulate(ball(velocity=(10, 0, 0), offset=(0, 2)), CLEAN | {"sim.rolling_shutter_ms": readout_ms})
        return darkest(film(simulation, 5)[-1])

    (x, y), (late_x, _) = place(0), place(40)
    speed = 10 / np.hypot(100, 30) * 12_000 / 5.5
    assert late_x - x == pytest.approx(speed * 0.04 * (y / 240 - 0.5), rel=0.1)


def test_dust_stays_on_the_sensor_as_the_head_turns(simulate):
    simulation = simulate(ball(offset=(30, 0)), CLEAN | {"sim.dust": 1})
    head = simulation.make_head()
    head.open()
    head.enable()
    head.exchange(HeadCommand(azimuth_speed=10.0))
    first, *_, last = (cv2.minMaxLoc(frame.image[..., 0].astype(float)) for frame in film(simulation, 30))
    assert first[0] < 0.8 * first[1]
    assert last[2] == pytest.approx(first[2], abs=2)


def test_automatic_exposure_undoes_a_change_of_light(simulate):
    def brightness(automatic):
        simulation = simulate(ball(), {"sim.auto_exposure": automatic, "camera.exposure_ms": 4})
        simulation.camera.adjust(1.0, None)
        return film(simulation, 100)[-1].image.mean()

    assert brightness(False) < 60
    assert brightness(True) == pytest.approx(140, rel=0.1)


def test_the_frame_rate_falls_when_the_light_does(simulate):
    frames = film(simulate(ball(), {"sim.dim_fps": 10, "sim.dim_from_s": 1}), 70)
    gaps = np.diff([frame.time for frame in frames])
    assert (gaps[0], gaps[-1]) == pytest.approx((0.02, 0.1))


def test_a_starved_codec_spoils_the_picture_and_keeps_the_target(simulate):
    plain, coded = (film(simulate(ball(clouds=0.5), CLEAN | more), 10)[-1] for more in ({}, {"sim.h264_kbit_s": 60}))
    assert 0.5 < np.abs(plain.image.astype(int) - coded.image).mean() < 10
    assert darkest(coded) == pytest.approx(darkest(plain), abs=1)


def test_clouds_drift_to_the_right(simulate):
    first, *_, last = film(simulate(ball(at=(0, 100, 10), clouds=0.6), CLEAN | {"sim.cloud_drift": 1.0}), 26)
    patch = first.image[20:90, 100:220]
    _, _, (x, _), _ = cv2.minMaxLoc(cv2.matchTemplate(last.image, patch, cv2.TM_SQDIFF))
    assert x - 100 == pytest.approx(np.radians(0.5) * 12_000 / 5.5, abs=2)
