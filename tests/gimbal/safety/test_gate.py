import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal import Rig, geometry
from gimbal.messages.orders import COMMAND_LIFETIME_S
from gimbal.safety.cones import Cone, keep_outs
from gimbal.safety.gate import Gate
from gimbal.sim.plant import Plant

UNEVEN = [0.5, 0.9, 2.0, 3.7, 7.4, 14, 27, 52]


def rig_with(**changes):
    return Rig.load("paper").changed({key.replace("__", "."): value for key, value in changes.items()})


def drive(rig, start, wishes, period=0.01, crash=True):
    """Flies the true plant through the gate. Ends as a crash would: the last command stands for its lifetime."""
    gate, axes, now = Gate(rig), Plant(rig, *start).axes, 0.0
    track, sent = [], []

    def tick(speeds):
        for axis, speed in zip(axes, speeds, strict=True):
            axis.command(now, speed)
        track.append([axis.motion(now)[2] for axis in axes])

    for wanted, seconds in wishes:
        for _ in range(max(round(seconds / period), 1)):
            now += period
            (time, azimuth, _), (_, pitch, _) = (axis.report(now) for axis in axes)
            gate.observe(time, azimuth, pitch)
            sent.append(gate.admit(*map(float, wanted), now))
            tick(sent[-1])
    died = now
    while crash and now < died + 3:
        now += 0.01
        tick(sent[-1] if now < died + COMMAND_LIFETIME_S else (0.0, 0.0))
    return np.array(track), np.array(sent)


@st.composite
def rigs(draw):
    axis = {
        "max_speed": draw(st.floats(5, 150)),
        "max_acceleration": draw(st.floats(60, 1000)),
        "speeds": draw(st.sampled_from([[], [], UNEVEN])),
    }
    delay, lag = draw(st.floats(0, 100)), draw(st.floats(0, 100))
    wrong = draw(st.floats(0.7, 1.25))
    cone = {"azimuth": draw(st.floats(-25, 25)), "pitch": draw(st.floats(25, 90)), "radius": draw(st.floats(1, 15))}
    return rig_with(
        head__azimuth=axis | {"limits": [-30.0, 30.0]},
        head__pitch=axis | {"limits": [-5.0, draw(st.sampled_from([40.0, 90.0, 130.0]))]},
        head__command_delay_ms=delay,
        head__response_time_ms=lag,
        head__speed_step=draw(st.sampled_from([0, 0, 0.25])),
        keep_out=[cone],
        sim={
            "command_delay_ms": delay * wrong,
            "response_time_ms": lag * wrong,
            "report_period_ms": draw(st.sampled_from([5, 40, 150])),
        },
    )


speeds = st.floats(-200, 200) | st.sampled_from([0.0, 1e9, -1e9, math.nan, math.inf])
wishes = st.lists(st.tuples(st.tuples(speeds, speeds), st.floats(0.01, 1.5)), min_size=1, max_size=8)


@settings(max_examples=150)
@given(rigs(), wishes, st.sampled_from([0.004, 0.01, 0.05]))
def test_no_limit_or_cone_is_ever_crossed(rig, wishes, period):
    track, sent = drive(rig, (0.0, 0.0), wishes, period)
    assert all(rig.within_travel(*angles) for angles in track)
    assert np.abs(sent).max() <= rig.head.azimuth.max_speed
    (cone,) = rig.keep_out
    centre = geometry.direction(cone.azimuth, cone.pitch)
    assert min(geometry.separation(geometry.direction(*angles), centre) for angles in track) >= cone.radius
    levels = rig.head.speed_levels(rig.head.azimuth)
    assert not len(levels) or np.isin(np.abs(sent), levels).all()


def test_speed_builds_up_at_the_acceleration_limit():
    _, sent = drive(rig_with(), (0.0, 0.0), [((60, 0), 0.4)], crash=False)
    ramp = 200 * (np.arange(len(sent)) * 0.01 + 0.02)
    assert sent[:, 0] == pytest.approx(np.minimum(ramp, 60))


def test_a_limit_is_reached_closely():
    track, _ = drive(rig_with(), (100.0, 0.0), [((60, 0), 4)])
    assert 169.9 < track[-1, 0] < 170


def test_an_axis_outside_its_travel_moves_only_inwards():
    assert drive(rig_with(), (175.0, 0.0), [((20, 0), 1)])[0][-1, 0] == 175
    assert drive(rig_with(), (175.0, 0.0), [((-20, 0), 1)])[0][-1, 0] < 160


def test_a_head_inside_a_cone_moves_only_outwards():
    rig = rig_with(keep_out=[{"azimuth": 10, "pitch": 20, "radius": 15}])
    assert drive(rig, (5.0, 20.0), [((20, 0), 1)])[0][-1, 0] == 5
    assert drive(rig, (5.0, 20.0), [((-20, 0), 1)])[0][-1, 0] < -10


def test_the_ramp_does_not_undo_a_stop():
    gate = Gate(rig_with())
    for n in range(50):
        gate.observe(n / 100, 0.0, 0.0)
        moving = gate.admit(50.0, 0.0, n / 100)
    assert moving == (50, 0)
    assert gate.admit(math.nan, math.nan, 0.5) == gate.admit(0.0, 0.0, 0.51) == (0, 0)


def test_nothing_passes_before_the_first_position():
    assert Gate(rig_with()).admit(5.0, 5.0, 0.0) == (0, 0)


@given(
    st.floats(-400, 400),
    st.floats(-90, 90),
    st.floats(-400, 400),
    st.floats(0, 200),
    st.floats(-90, 150),
    st.floats(0, 60),
)
def test_clearance_agrees_with_a_search_of_the_rectangle(azimuth, pitch, left, width, bottom, height):
    a, p = np.radians(np.meshgrid(np.linspace(left, left + width, 201), np.linspace(bottom, bottom + height, 61)))
    cosines = np.sin(p) * math.sin(math.radians(pitch)) + np.cos(p) * math.cos(math.radians(pitch)) * np.cos(
        a - math.radians(azimuth)
    )
    searched = math.degrees(math.acos(np.clip(cosines.max(), -1, 1)))
    cone = Cone()
    cone.azimuth, cone.pitch = azimuth, pitch
    found = cone.clearance((left, left + width), (bottom, bottom + height))
    assert searched - 0.75 <= found <= searched + 1e-5


def test_the_sun_is_kept_out_of_the_whole_field_by_day_only():
    rig = rig_with(alignment={"heading": 170, "latitude": 39.742476, "longitude": -105.1786})
    noon = 1066419030
    (sun,) = keep_outs(rig, noon)
    assert (sun.azimuth, sun.pitch, sun.radius) == pytest.approx((24.34, 39.88, 9.05 + 5), abs=0.05)
    assert keep_outs(rig, noon + 12 * 3600) == ()


@pytest.mark.parametrize("report_ms", [5, 100])
@pytest.mark.parametrize("start", [0.0, 120.0])
@pytest.mark.parametrize("scale", [1.2, 1.5, 2, 3])
def test_an_axis_that_outruns_its_commands_is_braked_on_its_measured_speed(scale, start, report_ms):
    rig = rig_with(sim__azimuth__speed_scale=scale, sim__report_period_ms=report_ms)
    track, _ = drive(rig, (start, 0.0), [((60, 0), 12)], crash=False)
    assert 169 < track[:, 0].max() < 170
