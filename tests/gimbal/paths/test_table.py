import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gimbal import InputError

NOON = 1_717_243_200  # 2024-06-01 12:00 UTC
FOOT = 0.3048
OPENROCKET = """# Simulation 1 (Up to date)
# 3 data points written for 7 variables.
#
# Time (s),Altitude (ft),Total acceleration (ft/s²),Position East of launch (km),Position North of launch (yd),\
Latitude (° N),Longitude (° E)
# Event LAUNCH occurred at t=0 seconds
0,0,NaN,0,0,28.61,-80.6
1,500,3,0.005,-5,28.61,-80.6
# Event APOGEE occurred at t=2 seconds
2,1000,1e-3,0.01,-10,28.61,-80.6
"""
FLYSIGHT_1 = """time,lat,lon,hMSL,velN,hAcc,gpsFix
,(deg),(deg),(m),(m/s),(m),
2024-06-01T11:59:59.00Z,47.01,8.0,4400,1,458,3
2024-06-01T12:00:00.00Z,47.0000,8.0,4000,1,2,3
2024-06-01T12:00:01.00Z,47.0001,8.0,3950,1,2,3
2024-06-01T12:00:02.00Z,47.0002,8.0,3900,1,2,3
2024-06-01T12:00:03.00Z,47.0003,8.0,38"""
FLYSIGHT_2 = """$FLYS,1
$VAR,FIRMWARE_VER,v2024.05.25
$COL,GNSS,time,lat,lon,hMSL,velN,hAcc,numSV
$UNIT,GNSS,,deg,deg,m,m/s,m,
$DATA
$GNSS,2024-06-01T12:00:00.000Z,47.0000,8.0,4000,1,2,9
$GNSS,2024-06-01T12:00:02.000Z,47.0002,8.0,3900,1,2,9
"""
FEATHERWEIGHT = f"""UTCTIME,UNIXTIME,ALT,LAT,LON,#SATS,FIX,HORZV,VERTV,HEAD
Jun 01 2024 12:00:02.000 UTC,{NOON + 25_202},{3900 / FOOT},47.0002,8,21,3,0,0,1
Jun 01 2024 12:00:00.000 UTC,{NOON + 25_200},{4000 / FOOT},47,8,21,3,0,0,1
Jun 01 2024 12:00:01.000 UTC,{NOON + 25_201},0,47,8,2,0,0,0,1
"""
DRONE = f"""time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),altitude_above_seaLevel(feet)
0,2024-06-01 12:00:00,47,8,400,{4000 / FOOT}
2000,2024-06-01 12:00:02,47.0002,8,72,{3900 / FOOT}
"""


def timed(heading, *times):
    return f"{heading},east,north,up\n" + "".join(f"{time},{n},5,9\n" for n, time in enumerate(times))


@pytest.mark.parametrize(
    "content",
    [
        OPENROCKET,
        OPENROCKET.replace("\n", "\r\n").encode("cp1252"),
        OPENROCKET.replace(",", ";").replace(".", ","),
        OPENROCKET.replace(",", "\t").replace("# Time", "Time"),
        OPENROCKET.replace(",", " "),
        OPENROCKET.replace("#", "%"),
        OPENROCKET.replace("East of launch", "upwind").replace("North of launch", "parallel to wind"),
    ],
    ids=range(7),
)
def test_openrocket(read, content):
    path = read(content)
    assert path.points[-1] == pytest.approx([10, -9.144, 304.8])
    assert (path.format, path.origin, path.events) == ("OpenRocket", None, ((0, "launch"), (2, "apogee")))


def test_openrocket_in_another_language_keeps_its_units(read):
    text = "# Zeit (s);Höhe (ft);Ost (m);Nord (m)\n0;0;0;0\n1,5;1000;2;3"
    path = read(text, columns={"time": "zeit", "height": "höhe", "east": "3", "north": "4"})
    assert path.points[-1] == pytest.approx([2, 3, 304.8])


def test_openrockets_lateral_direction_in_both_of_its_conventions(read):
    text = "# Time (s),Altitude (m),Lateral distance (m),Lateral direction (°)\n0,0,0,0\n1,50,5,{}\n2,0,10,{}\n"
    for angles in ((0, -90), (90, 180.2)):
        assert read(text.format(*angles)).points[1:, :2].ravel() == pytest.approx([5, 0, 0, -10], abs=0.1)
    with pytest.raises(InputError, match="--bearing"):
        read(text.format(0, 180))
    assert read(text.format(0, 180), bearing=0).points[1:, 1] == pytest.approx([-5, 10])


def test_positions_rounded_to_100_m_do_not_move_in_steps(read):
    path = read("time,lat,lon,height\n" + "".join(f"{t},{47 + t / 10_000:.3f},8,100\n" for t in range(101)))
    assert path.velocity(np.arange(20, 80))[:, 1] == pytest.approx(11.1, abs=1.5)


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("lat,lon", "33.5125S,070.6W"),
        ("lat,lon", "S 33 30.75,W 70 36"),
        ("lat,lon", "-33°30'45″,70°36'00″ W"),
        ("lat,a,lon,b", "33.5125,S,70.6,W"),
        ("lat,lon,NS,EW", "3330.75,07036.00,S,W"),
        ("Latitude (° S),Longitude (° W)", "33.5125,70.6"),
        ("LATITUDE N/S,LONGITUDE E/W", "33.5125S,70.6W"),
        ("LatDeg,LonDeg", "-33.5125,-70.6"),
        ("GPS", "-33.5125 -70.6"),
    ],
)
def test_places_as_they_are_written(read, heading, cells):
    path = read(f"time,{heading},Altitude (ft MSL)\n0,{cells},1000\n1,{cells},1100\nEnd of log\n")
    assert (path.origin, path.heights_from) == (pytest.approx((-33.5125, -70.6, 304.8)), "sea")


def test_heights_on_a_map_grid_are_above_the_sea(read):
    path = read("time,easting,northing,height\n0,351000,6292000,500\n1,351010,6292000,520\n")
    assert (path.heights_from, path.ground_height) == ("sea", 500)


def test_tracks_that_follow_each_other_are_one_flight(read):
    assert read("track id,t,e,n,up\nboost,0,0,0,0\nboost,1,0,0,9\ncoast,2,0,0,15\ncoast,3,0,0,18\n").seconds == 3


def test_a_distance_downrange_needs_its_bearing(read):
    text = "Time (sec),Stage,Stage Time (sec),Mach Number,Altitude (ft),Distance (ft)\n0,S,0,0,0,0\n1,S,1,1,1000,100\n"
    with pytest.raises(InputError, match="no direction; give --bearing"):
        read(text)
    assert read(text, bearing=270).points[-1] == pytest.approx([-30.48, 0, 304.8])
    assert read(text, vertical=True).points[-1] == pytest.approx([0, 0, 304.8])


@pytest.mark.parametrize(
    "text",
    [
        FLYSIGHT_1,
        FLYSIGHT_2,
        FEATHERWEIGHT,
        DRONE,
        f"Drop 3\n\nT;Lat;Long;Alt\ns;deg;deg;km\n{NOON};47;8;4\n{NOON + 2};47,0002;8;3,9\n",
        f"timestamp,lat,lon,alt_mm\n{NOON}000000,470000000,80000000,4e6\n{NOON + 2}000000,470002000,80000000,3.9e6\n",
        f"# time latitude longitude height\n{NOON} 47 8 4000\n{NOON + 1} 0 0 0\n{NOON + 2} 47.0002 8 3900\n",
    ],
    ids=range(7),
)
def test_tables_of_places(read, text):
    path = read(text)
    assert (path.seconds, path.start_utc, path.heights_from) == (2, NOON, "sea")
    assert path.places[[0, -1]].ravel() == pytest.approx([47, 8, 4000, 47.0002, 8, 3900], abs=1e-6)


def test_featherweights_ground_station_gives_the_trackers_place(read):
    text = "TRACKER,DATE,TIME,GS Lat,GS Lon,GS Alt asl,TRACKER Lat,TRACKER Lon,TRACKER Alt asl,FIX,HORZV,VERTV,HEAD\n"
    path = read(text + "".join(f"Trk 1,2024-06-01,06:43:4{n}.3,34,-116,5,35,-117,100{n},3,0,0,1\n" for n in range(3)))
    assert (path.origin, path.start_utc) == (pytest.approx((35, -117, 304.8)), None)


def test_altos_climbs_by_its_speed_and_barometer_while_the_gps_is_stale(read):
    text = "#version,serial,flight,time,state_name,altitude,height,speed,locked,nsat,latitude,longitude,altitude\n"
    rows = [(0, "pad", 0, 0, 41), (1, "fast", -70, 100, 41), (2, "coast", 200, 100, 41), (4, "drogue", 300, 0, 41.004)]
    path = read(text + "".join(f"6,1,1,{t},{s},9,{h},{v},1,9,{lat},-89,218\n" for t, s, h, v, lat in rows))
    assert path.heights == pytest.approx([218, 318, 418, 518])
    assert path.places[:, 0] == pytest.approx([41, 41.001, 41.002, 41.004])


@pytest.mark.parametrize(
    ("heading", "times", "start_utc"),
    [
        ("time", ["23:59:59", "00:00:01"], None),
        ("time", ["11:59:59 PM", "12:00:01 AM"], None),
        ("time", ["59:59.5", "00:01.5"], None),
        ("time", ["-00:01", "00:01"], None),
        ("time", ["2024-06-01 14:00:00+02:00", "2024-06-01 14:00:02+02:00"], NOON),
        ("time", ["2024-06-01 12:00:00", "2024-06-01 12:00:02"], None),
        ("utc", ["01/06/2024 23:59:59", "02/06/2024 00:00:01"], NOON + 43_199),
        ("utc", ["01/06/2024 12:00:00", "01/06/2024 12:00:02"], None),
        ("date,time utc", ["1 Jun 2024,12:00:00", "1 Jun 2024,12:00:02"], NOON),
        ("time", ["20240601T120000Z", "20240601T120002Z"], NOON),
        ("time", [20_240_601_115_959, 20_240_601_120_001], None),
        ("time", ["12:00:00:900", "12:00:02:900"], None),
        ("time", ["153:23:59:59.5", "154:00:00:01.5"], None),
        ("hours,minutes,seconds", ["11,59,59", "12,0,1"], None),
        ("Time (ms)", [500, 2500], None),
        ("TimeUS", [500, 2_000_500], None),
        ("time", [NOON * 1000, NOON * 1000 + 2000], NOON),
        ("time", [45_444.5, 45_444.5 + 2 / 86_400], None),
        ("time", [0, "NA", 2], None),
        ("time", [125_958 + n / 4 for n in range(8)] + [130_000], None),
    ],
)
def test_times_as_they_are_written(read, heading, times, start_utc):
    path = read(timed(heading, *times))
    assert (path.seconds, path.start_utc) == (pytest.approx(2, abs=1e-5), start_utc)
    assert path.points[0, 0] == 0


@pytest.mark.parametrize(
    ("text", "message", "options", "last"),
    [
        ("time,lat,lon,alt\n0,47,8,100\n1,47,8,200\n", "--unit ft", {"unit": "ft"}, (1, 60.96)),
        ("time,east,north,up,speed (mph)\n0,0,0,0,1\n1,0,0,10,1\n", "--unit ft", {"unit": "ft"}, (1, 3.048)),
        (timed("time", *range(0, 4100, 100)), "--time-unit", {"time_unit": "ms"}, (4, 9)),
        (timed("time", 0, 1000, 2000), "--time-unit", {"time_unit": "ms"}, (2, 9)),
        ("Heights in feet\ntime,lat,lon,height\n0,47,8,100\n1,47,8,200\n", "--unit ft", {"unit": "ft"}, (1, 60.96)),
        ("t,x,y,z (m)\n0,0,0,0\n1,2,3,4\n", "east=x", {"columns": {"east": "x", "north": "Y"}, "unit": "m"}, (1, 4)),
        ("time,altitude (m)\n0,0\n1,50\n", "--vertical", {"vertical": True}, (1, 50)),
        (timed("time", *range(9), *range(6)).replace(",9\n", ",7\n"), "2 tracks", {"track": 2}, (5, 7)),
        ("t,e,n,up,up\n0,0,0,0,0\n1,0,0,2,3\n", "--column height=", {"columns": {"height": "5"}}, (1, 3)),
    ],
    ids=range(9),
)
def test_what_a_table_leaves_unsaid_is_asked_for(read, text, message, options, last):
    with pytest.raises(InputError, match=message):
        read(text)
    path = read(text, **options)
    assert (path.seconds, path.heights[-1]) == pytest.approx(last)


def test_stray_fixes_are_left_out_and_repeats_filled_in(read):
    rows = [[NOON + n / 5, 47 + n // 2 * 2e-5, 179.9999 + n // 2 * 2e-5, 300.0] for n in range(41)]
    rows[0][0], rows[1][3], rows[21][1] = 315_964_800, 0, 47.1
    path = read("time,lat,lon,height\n" + "".join(f"{t},{a},{(o + 180) % 360 - 180},{h}\n" for t, a, o, h in rows))
    assert (len(path.times), path.heights.min()) == (38, pytest.approx(300))
    assert np.linalg.norm(path.velocity(path.times), axis=1) == pytest.approx(6.7, abs=0.8)


SOUND = [OPENROCKET, FLYSIGHT_1, FLYSIGHT_2, FEATHERWEIGHT, DRONE, timed("time", "23:59:59", "00:00:01")]


@settings(max_examples=150)
@given(st.sampled_from(SOUND), st.floats(0, 1), st.integers(0, 30), st.text('09,;:. \n"#e-(', max_size=4))
def test_any_damage_gives_a_sound_path_or_an_error(read, text, share, cut, put):
    at = int(share * len(text))
    with contextlib.suppress(InputError):
        path = read(text[:at] + put + text[at + cut :])
        assert np.isfinite(path.points).all()
        assert (np.diff(path.times) > 0).all()
