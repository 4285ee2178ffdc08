"""What must survive when the link's process, and with it the driver, is replaced."""

from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from drivers import HeadState
from gimbal.messages.orders import Order, Report
from gimbal.station import link
from gimbal.station.keeper import HeadRecipe, Keeper, head_recipe


def head_reading(*azimuths):
    return Mock(exchange=Mock(side_effect=[HeadState(time=0, azimuth=azimuth, pitch=0) for azimuth in azimuths]))


@pytest.mark.parametrize(("guessed", "counted"), [(-160, 200), (-120, 240), (170, 170), (10, 10)])
def test_a_cable_wrap_is_counted_across_restarts(tmp_path, monkeypatch, guessed, counted):
    def run(*azimuths):
        keeper = Keeper(HeadRecipe(lambda: head_reading(*azimuths), address=str(tmp_path), loses_turns=True), float)
        reported = [keeper.serve(Order()).state.azimuth for _ in azimuths]
        keeper.close()
        return reported

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert run(0, 100, 200) == [0, 100, 200]
    assert run(guessed, guessed + 30) == [counted, counted + 30]


@pytest.mark.parametrize(("limits", "loses"), [([-270, 270], True), ([-170, 170], False), ("continuous", False)])
def test_only_a_travel_of_more_than_a_turn_is_ambiguous(small_rig, limits, loses):
    camera = {"camera.driver": "stream", "camera.stream.url": "rtsp://127.0.0.1/x", "camera.pixel_format": "bgr"}
    head = {"head.driver": "pelco-d", "head.pelco-d.port": "unopened", "head.azimuth.limits": limits}
    speeds = {"head.azimuth.speeds": [1, 10], "head.pitch.speeds": [1, 10]}
    assert head_recipe(small_rig.changed(camera | head | speeds)).loses_turns == loses


def test_a_new_link_does_not_repeat_an_old_reset():
    head = head_reading(0, 0, 0)
    keeper = Keeper(HeadRecipe(lambda: head), float)
    keeper.serve(Order())
    keeper.serve(Order(resets=2))
    assert head.reset.call_count == 0
    keeper.serve(Order(resets=3))
    assert head.reset.call_count == 1


@pytest.mark.parametrize(("enabled", "processes"), [(True, 3), (False, 2)])
def test_a_hung_link_is_replaced_soon_if_the_head_may_be_turning(monkeypatch, enabled, processes):
    clock, child = SimpleNamespace(monotonic=lambda: 100.0), Mock()
    child.return_value.channel.closed = False
    child.return_value.channel.receive.side_effect = [[Report(HeadState(time=0, enabled=enabled))], []]
    monkeypatch.setattr(link, "time", clock)
    monkeypatch.setattr(link, "Child", child)
    hung = link.ProcessLink(HeadRecipe(Mock))
    hung.poll()
    clock.monotonic = lambda: 102.5
    assert hung.poll()[0].problem
    assert child.call_count == processes  # one is always spare
