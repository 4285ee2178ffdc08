import multiprocessing
import time

import numpy as np
import pytest

from drivers import DeviceError, HeadCommand
from gimbal.sim.clock import RealClock
from gimbal.sim.scenario import Scenario

RIGHT = HeadCommand(azimuth_speed=2.0)


def enabled_head(make_head):
    head = make_head()
    head.open()
    head.enable()
    return head


def frames(simulation, count):
    return [simulation.camera.read(1.0) for _ in range(count)]


def test_the_head_starts_on_target_and_the_scenario_waits_to_be_started(simulate):
    simulation = simulate()
    simulation.clock.sleep(9)
    truth = simulation.truth(frames(simulation, 1)[0])
    assert (truth.time, truth.visible, truth.in_frame) == (0, True, True)
    assert truth.centre == pytest.approx((160, 120))
    simulation.start(simulation.clock.now())
    simulation.clock.sleep(7.52)
    truth = simulation.truth(frames(simulation, 1)[0])
    assert truth.time == pytest.approx(7.5, abs=0.021)
    assert truth.error == pytest.approx(12.65, abs=0.1)
    assert truth.centre[0] > 320 and not truth.in_frame


def test_a_seed_repeats_exactly(simulate):
    first, again, other = (frames(simulate(seed=seed), 2)[1] for seed in (4, 4, 5))
    assert np.array_equal(first.image, again.image) and first.arrival == again.arrival
    assert not np.array_equal(first.image, other.image)


def test_frames_are_late_jittered_and_dropped_and_stamped_with_the_stated_latency(simulate):
    changes = {"sim.latency_ms": 50, "sim.jitter_ms": 2, "sim.dropped_frames": 0.2, "camera.width": 64}
    simulation = simulate(changes=changes)
    index, stamp, arrival = np.array([(f.index, f.time, f.arrival) for f in frames(simulation, 300)]).T
    assert stamp == pytest.approx(index / 50 + 0.03)
    assert ((arrival - index / 50).mean(), (arrival - index / 50).std()) == pytest.approx((0.05, 0.002), abs=4e-4)
    assert 1 - 300 / index[-1] == pytest.approx(0.2, abs=0.06)
    assert simulation.clock.now() == pytest.approx(arrival[-1])


def test_a_slow_reader_gets_only_the_newest_frame(simulate):
    simulation = simulate()
    simulation.clock.sleep(1.03)
    assert simulation.camera.read(0.0).index == 50
    assert simulation.camera.read(0.005) is None
    assert simulation.clock.now() == pytest.approx(1.035)


def test_exposure_and_gain_set_brightness_and_noise(simulate):
    simulation = simulate("overhead")

    def level_and_noise(exposure_ms, gain_db):
        simulation.camera.adjust(exposure_ms, gain_db)
        first, second = (frame.image.astype(float) for frame in frames(simulation, 2))
        return first.mean(), (first - second).std() / 2**0.5

    level, noise = level_and_noise(None, None)
    assert noise == pytest.approx(1.5, rel=0.05)
    assert level_and_noise(1, None) == pytest.approx((level / 2, noise), rel=0.03)
    assert level_and_noise(0.5, 12) == pytest.approx((level, 4 * noise), rel=0.05)


@pytest.mark.parametrize(
    ("changes", "moves"),
    [
        ({}, (-1, 0)),
        ({"sim.mirrored": True}, (1, 0)),
        ({"sim.roll": 90}, (0, 1)),
        ({"head.azimuth.reversed": True}, (1, 0)),
        ({"sim.azimuth.reversed": True}, (1, 0)),
        ({"sim.ceiling": True}, (-1, 0)),
        ({"sim.focal_length_mm": 24}, (-2, 0)),
    ],
)
def test_hidden_values_decide_how_the_picture_moves(simulate, changes, moves):
    simulation = simulate("landmarks", changes)
    head = enabled_head(simulation.make_head)
    head.exchange(RIGHT)
    simulation.clock.sleep(0.5)
    head.stop()
    simulation.clock.sleep(0.5)
    centre = simulation.truth(frames(simulation, 1)[0]).centre
    assert np.subtract(centre, (160, 120)) == pytest.approx(38.08 * np.array(moves), abs=0.05)


def test_a_tilted_base_and_a_ceiling_mount_change_the_angles_of_the_same_target(simulate):
    level, tilted, hung = (simulate("landmarks", c) for c in ({}, {"sim.base_pitch": 3}, {"sim.ceiling": True}))
    assert tilted.start_angles[1] == pytest.approx(level.start_angles[1] - 3)
    assert hung.start_angles[1] == pytest.approx(-level.start_angles[1])
    assert np.abs(frames(hung, 1)[0].image[::-1, ::-1].astype(int) - frames(level, 1)[0].image).mean() < 3


def test_a_tree_hides_the_target_in_truth_and_in_the_picture(simulate):
    scenario = Scenario.load("cover")
    simulation, empty = (
        simulate(scenario.changed({"offset": (9.4, 0), "objects.uav.size": size})) for size in (0.6, 0.001)
    )
    for moment, visible in ((6, True), (7.5, False), (9, True)):
        for each in (simulation, empty):
            each.start(each.clock.now() - moment)
        frame, without = simulation.camera.read(1), empty.camera.read(1)
        assert simulation.truth(frame).visible == visible
        assert (np.abs(frame.image.astype(int) - without.image).max() > 30) == visible


def test_the_second_camera_looks_along_its_boresight(simulate):
    second = {"field": (2, 1.5), "boresight": (-0.5, 0.25), "camera": {"width": 400, "height": 300, "fps": 100}}
    scenario = Scenario.load("still").changed({"offset": (0, 0), "scene.clouds": 0, "objects.uav.model": "ball"})
    simulation = simulate(scenario, {"recording_camera": second})
    simulation.second_camera.open()
    rows, columns = np.nonzero(simulation.second_camera.read(1).image[..., 0] < 100)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((300, 200), abs=0.5)
    simulation.clock.sleep(0.06)
    assert [simulation.second_camera.read(0).index for _ in range(5)] == [1, 2, 3, 4, 5]


def test_video_can_be_lost_and_frozen_for_a_while(simulate):
    simulation = simulate()
    simulation.lose_video(0.5)
    assert simulation.camera.read(0.45) is None
    assert simulation.camera.read(0.1).arrival >= 0.5
    simulation.freeze_video(0.07)
    first, second, _, _, thawed = frames(simulation, 5)
    assert np.array_equal(first.image, second.image) and second.time > first.time
    assert not np.array_equal(first.image, thawed.image)


def test_the_head_moves_only_while_enabled_and_sound(simulate):
    simulation = simulate()
    head = simulation.make_head()
    head.open()

    def speed():
        head.exchange(RIGHT)
        simulation.clock.sleep(1)
        return round(simulation.true_speeds(simulation.clock.now())[0], 6)

    assert speed() == 0
    head.enable()
    assert speed() == 2
    simulation.stall("azimuth")
    assert speed() == 0
    simulation.stall("azimuth", False)
    simulation.fault_head("overheated")
    assert speed() == 0 and head.exchange(RIGHT).fault == "overheated"
    head.reset()
    assert speed() == 0
    head.enable()
    assert speed() == 2
    simulation.cut_link(5)
    head.stop()
    with pytest.raises(DeviceError):
        speed()
    assert simulation.true_speeds(simulation.clock.now() + 3)[0] == pytest.approx(2)


def test_in_real_time_the_camera_sees_a_head_that_another_process_drives(simulate):
    simulation = simulate("still", {"camera.latency_ms": 60}, clock=RealClock())
    before = simulation.truth(simulation.camera.read(60)).azimuth
    script = "head = make(); head.open(); head.enable(); head.exchange(command)"
    names = {"make": simulation.make_head, "command": RIGHT}
    child = multiprocessing.get_context("spawn").Process(target=exec, args=(script, names))
    child.start()
    child.join(120)
    assert child.exitcode == 0
    ended = time.monotonic()
    while (frame := simulation.camera.read(60)).time < ended + 0.2:
        assert frame.time + 0.05 < frame.arrival <= time.monotonic()
    later = simulation.camera.read(60)
    assert simulation.truth(frame).azimuth > before
    assert simulation.truth(later).azimuth - simulation.truth(frame).azimuth == pytest.approx(
        2 * (later.time - frame.time), rel=1e-3
    )
