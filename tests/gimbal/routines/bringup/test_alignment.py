import numpy as np
import pytest

from gimbal import InputError, Rig, geometry
from gimbal.rig import Alignment
from gimbal.routines.bringup.alignment import Site, align, read_landmarks, save
from gimbal.routines.bringup.template import rig_text
from gimbal.sim.mount import Mount
from gimbal.sim.scenario import Scenario

SITE = Site(0.0, 0.0, 0.0)
HEADER = "name,azimuth,pitch,bearing,elevation\n"


def solve(tmp_path, text, site=SITE):
    (tmp_path / "marks.csv").write_text(text, encoding="utf-8", newline="")
    return align(read_landmarks(tmp_path / "marks.csv", site), site, 0.5, 30)


def sightings(changes):
    mount, scenario = Mount(Rig.load("paper").changed(changes)), Scenario.load("landmarks")
    places = {name: scenario.positions(0, name)[0] for name in scenario.objects}
    return [(name, *mount.head_angles(place), *mount.compass(place)) for name, place in places.items()]


def test_the_hidden_heading_and_tilt_are_found(tmp_path):
    rows = sightings({"sim.heading": 231.5, "sim.base_pitch": -2.25, "sim.base_roll": 4})
    found, misses = solve(tmp_path, HEADER + "\n".join(",".join(map(str, row)) for row in rows))
    assert (found.heading, found.pitch, found.roll) == (231.5, -2.25, 4)
    assert misses.max() < 1e-6
    _, azimuth, pitch, bearing, elevation = rows[1]
    in_world = geometry.to_world(found, geometry.direction(azimuth, pitch))
    assert in_world == pytest.approx(geometry.direction(bearing, elevation))


def test_landmarks_by_latitude_and_longitude(tmp_path):
    # At 60° north a degree of latitude is 111,412 m and one of longitude 55,800 m. The earth drops 0.08 m in 1 km.
    text = "azimuth,pitch,latitude,longitude,height\n"
    text += f"-30,0,{60 + 1000 / 111_412},10,50.08\n60,45,60,{10 + 100 / 55_800},150"
    found, misses = solve(tmp_path, text, Site(60, 10, 50))
    assert (found.heading, found.pitch, found.roll) == pytest.approx((30, 0, 0), abs=0.002)
    assert np.max(misses) < 0.002


@pytest.mark.parametrize(("latitude", "heights"), [(52.00001, (1500, 1530)), (52.1, (None, None))])
def test_a_new_alignment_keeps_the_heights_only_at_the_same_site(tmp_path, latitude, heights):
    cue = '[cue]\ndriver = "mavlink"\ncamera_height_m = 1530\n'
    last = "[alignment]\nheading = 1\nlatitude = 52\nlongitude = 5\nheight = 1500\nsigma = 0.01\n"
    (file := tmp_path / "rig.toml").write_text(rig_text(None, None) + cue + last + "[cue.mavlink]\n", "utf-8")
    save(file, Alignment(heading=90, latitude=latitude, longitude=5))
    rig = Rig.load(file)
    assert (rig.alignment.height, rig.cue.camera_height_m) == heights
    assert (rig.alignment.heading, rig.alignment.sigma) == (90, None)


def test_a_table_from_a_spreadsheet(tmp_path):
    text = "\ufeffSurvey of 3 May\r\n\r\nName;Azimuth;Pitch;Bearing;Elevation\r\nOld church;-10,5;1;89,5;1\r\n;;;;\r\n"
    assert solve(tmp_path, text + "Mast 2;50;2,5;150;2,5\r\n")[0].heading == 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "a,0,1,100,1", "has 1 landmarks"),
        (HEADER + "a,0,1,100,1\nb,175,1,275,1", "nearly in one line"),
        (HEADER + "a,0,1,100,1\nb,60,1,160,1\nc,-60,1,43,1\nd,120,0,220,0", "without c,"),
        (HEADER + "a,0,0,100,0\nb,-60,0,160,0\nc,60,0,40,0", "probably reversed"),
        (HEADER + "a,0,20,100,20\nb,-60,1,160,1\nc,60,9,40,9", "if an axis is reversed"),
        (HEADER + "a,0,1,100,1\nb,60,1,160,160", "line 3: elevation 160"),
        (HEADER + "a,0,1,100,1\nb,60,1,,1", "line 3, column bearing"),
        ("name,azimuth,pitch\na,0,1\nb,60,1", "needs the columns bearing"),
        ("azimuth,pitch,latitude,longitude,height\n0,0,0.0001,0,0\n90,0,0,1,0", "only 11 m away"),
    ],
)
def test_bad_landmarks_are_explained(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        solve(tmp_path, text)
