import numpy as np
import pytest

from gimbal import InputError, Rig
from gimbal.cues.reported import Sighting
from gimbal.cues.site import towards
from gimbal.geodesy import Place, to_local, to_places
from gimbal.rig import Alignment
from gimbal.routines.bringup.cue_alignment import fit
from gimbal.routines.jobs import run_job
from gimbal.sim.scenario import Scenario
from gimbal.station import requests as r
from gimbal.storage import toml_file
from gimbal.storage.files import shipped

SITE = Place(47.0, -122.0, 300.0)
POINTS = [(-150, 200, 40), (250, 150, 90), (60, -90, 30), (20, 400, 25), (-300, -120, 120), (90, 60, 50)]


def sighted(true, points, seed=0):
    """Of a target at 12 m/s whose reports are 0.4 s late, 30 m too high and half a metre rough."""
    rng, sightings = np.random.default_rng(seed), []
    for point in np.array(points, float):
        velocity = rng.normal(0, 7, 3) * (1, 1, 0.2)
        told = point - 0.4 * velocity + (0, 0, 30) + rng.normal(0, 0.5, 3)
        sightings.append(Sighting(towards(true, tuple(point)), Place(*to_places(SITE, told)), velocity, 0.0, 3.0))
    return sightings


@pytest.mark.parametrize("known", [SITE, None, Place(47.1, -122.0, 300.0)], ids=["known", "unknown", "the last site"])
@pytest.mark.parametrize("heading", [3, 140, 271])
def test_heading_level_site_and_delay_are_found(known, heading):
    true = Alignment(heading=heading, pitch=1.5, roll=-2, **SITE._asdict())
    found, same_site = fit(sighted(true, POINTS, heading), known)
    assert [found.angles[key] for key in ("heading", "pitch", "roll")] == pytest.approx([heading, 1.5, -2], abs=0.4)
    assert to_local(SITE, found.site) == pytest.approx((0, 0, 30), abs=1.5)
    assert (found.delay, same_site) == (pytest.approx(0.4, abs=0.15), known == SITE)


def test_one_wrong_click_is_left_out_and_sightings_that_settle_nothing_are_refused():
    true = Alignment(heading=20, **SITE._asdict())
    sightings = sighted(true, POINTS)
    sightings[2] = sightings[2]._replace(angles=(sightings[2].angles[0] + 9, 3.0))
    found, _ = fit(sightings, SITE)
    assert (len(found.misses), found.angles["heading"]) == (5, pytest.approx(20, abs=0.4))
    with pytest.raises(InputError, match="only to"):
        fit(sighted(true, [POINTS[0]] * 4), None)
    with pytest.raises(InputError, match="needs 4"):
        fit(sightings[:3], None)


def test_clicks_align_a_rig_that_knows_nothing(operate, tmp_path):
    (file := tmp_path / "rig.toml").write_text(shipped("rigs", "paper.toml").read_text())
    hidden = {"sim.heading": 200, "sim.base_roll": 2, "camera.fps": 5, "camera.focal_length_mm": 1.2}
    hidden["cue.sigma_m"] = 0.5
    toml_file.update(file, hidden, Rig)
    points = [(1.5 * n, *point) for n, point in enumerate([(-30, 60, 9), (40, 90, 30), (9, 40, 6), (-20, 110, 40)])]
    rests = [(time + later, *point) for time, *point in points for later in (0, 0.2, 0.4)]
    scenario = Scenario.load("cued").changed(
        {"offset": (0, 0), "cue": {"delay_ms": 0, "noise_m": 0, "rate_hz": 20}, "objects.uav.waypoints.points": rests}
    )
    op = operate(hidden, scenario=scenario, rig_file=file)
    op.wait(0.3)
    assert "not aligned" in op.station.snapshot([], []).cue.problem
    op.station.require(r.Restart())
    for seconds in (0.35, 1.5, 1.5, 1.5):
        op.wait(seconds)
        op.station.require(r.SightCue(op.sim.truth(op.station.feed.newest).centre))
    assert "Wrote" in op.station.run(run_job(op.station, r.RunJob("align"), print, bool))
    rig = Rig.load(file)
    assert (rig.alignment.heading, rig.alignment.roll, rig.sim.heading) == pytest.approx((200, 2, 200), abs=0.5)
    assert to_local(Place(*rig.sim.site), [rig.alignment.latitude, rig.alignment.longitude, rig.alignment.height]) == (
        pytest.approx((0, 0, 0), abs=1)
    )
