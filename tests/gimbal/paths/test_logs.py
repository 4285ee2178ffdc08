import contextlib
import io
import struct
import zipfile
from functools import reduce
from operator import xor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import common

from drivers.cues.fix import AT_ZERO, NO_FIX
from drivers.cues.nmea_sentences import NO_HEIGHT, NmeaFixes
from gimbal import InputError

NOON = 1_717_243_200  # 2024-06-01 12:00 UTC


def record(received, message, system=1, *, version=2, signed=False):
    link = common.MAVLink(None, system, 1)
    link.signing.secret_key, link.signing.sign_outgoing = bytes(32), signed
    return struct.pack(">Q", round((NOON + received) * 1e6)) + message.pack(link, force_mavlink1=version == 1)


def position(boot_s, n, latitude=47.0, longitude=8.0):
    """Flying north and up."""
    place = round(latitude * 1e7) + 1000 * n, round(longitude * 1e7), 500_000 + 1000 * n
    return common.MAVLink_global_position_int_message(round(boot_s * 1000), *place, 1000 * n, 1100, 0, -100, 0)


def gps(fix_type, n=0):
    return common.MAVLink_gps_raw_int_message(
        n * 10**6 + 1, fix_type, 47 * 10**7 + 1000 * n, 8 * 10**7, 9000, *[99] * 5
    )


def flight(system=1, **form):
    attitude = common.MAVLink_attitude_message(1, *[0.5] * 6)
    return b"".join(
        record(n + 0.3 * (n % 2), message, system, **form)
        for n in range(10)
        for message in (position(80 + n, n), attitude)
    )


@pytest.mark.parametrize("form", [{"version": 1}, {}, {"signed": True}])
def test_a_telemetry_log_is_timed_by_the_vehicles_clock(read, form):
    path = read(flight(**form))
    assert path.times == pytest.approx(range(10), abs=1e-5)
    assert path.places[-1] == pytest.approx([47.0009, 8, 509], abs=1e-6)
    assert (path.start_utc, path.heights_from) == (pytest.approx(NOON, abs=1e-3), "sea")


def test_a_log_that_is_damaged_or_cut_keeps_the_rest(read):
    whole = flight()
    assert len(read(whole[:100] + b"\xfd\xff" + whole[103:-60]).times) == 8


def test_fixes_from_before_the_lock_are_left_out(read):
    before = [position(70, 0, 0, 0), gps(1), position(71, 0, 46.9), gps(3)]
    path = read(b"".join(record(-9, message) for message in before) + flight())
    assert path.origin == pytest.approx((47, 8, 500))
    assert f"1 with {AT_ZERO}" in path.notes[0]


def test_a_log_with_no_fix_says_so(read):
    with pytest.raises(InputError, match=f"11 with {NO_FIX}"):
        read(record(0, gps(1)) + flight())


def test_the_receivers_own_fixes_serve_where_there_are_no_others(read):
    path = read(b"".join(record(n, gps(3, n)) for n in range(5)))
    assert (path.seconds, path.places[-1, 0]) == pytest.approx((4, 47.0004))


def test_time_runs_on_through_a_reboot(read):
    assert read(flight() + b"".join(record(n, position(n - 15, n)) for n in range(20, 25))).seconds == pytest.approx(24)


def test_the_vehicles_utc_outranks_the_laptops(read):
    clock = common.MAVLink_system_time_message((NOON + 3600) * 10**6, 80_000)
    assert read(record(0, clock) + flight()).start_utc == pytest.approx(NOON + 3600)


def test_of_several_vehicles_one_is_chosen(read):
    other = b"".join(record(n, position(n, n, 48), 2) for n in range(5))
    with pytest.raises(InputError, match="vehicles 1, 2; choose one with --vehicle"):
        read(flight() + other)
    assert read(flight() + other, vehicle=2).origin.latitude == 48
    tracker = record(0, common.MAVLink_heartbeat_message(common.MAV_TYPE_ANTENNA_TRACKER, 3, 0, 0, 0, 3), 2)
    assert read(flight() + other + tracker).origin.latitude == 47


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def gga(clock, minutes=30.0, quality=1):
    return sentence(f"GNGGA,{clock},33{minutes:07.4f},S,07015.0000,W,{quality},09,0.9,545.4,M,30.1,M,,")


def test_nmea_runs_through_midnight_among_other_lines(read):
    lines = [
        "log opened\n",
        sentence("GPGGA,,,,,,0,00,99.99,,,,,,"),
        gga("235958.50"),
        "12:00:01 " + gga("235959.50", 30.01),
        sentence("PIMU,1,2,3"),
        gga("000000.00", 30.02).replace("545", "999"),
        sentence("GNRMC,000000.50,A,3330.0300,S,07015.0000,W,1.0,2.0,020624,,,A"),
        gga("000000.50", 30.03),
        gga("000001.50", 31, quality=6),
    ]
    path = read("".join(lines))
    assert path.times.tolist() == [0, 1, 2]
    assert path.places[-1] == pytest.approx([-33.5005, -70.25, 545.4], abs=1e-6)
    assert path.start_utc == NOON + 12 * 3600 - 1.5


def test_a_receiver_that_sends_no_height_is_told_apart():
    decoder = NmeaFixes()
    lines = [sentence(f"GPRMC,1200{n:02d},A,3330.0,S,07015.0,W,1.0,2.0,010624,,") for n in range(20)]
    assert [decoder.take(line.encode()) for line in lines][-1].fault == NO_HEIGHT


def gpx(*tracks):
    point = '<trkpt lat="47.00{0}" lon="8"><ele>50{0}</ele><time>2024-06-01T14:{1:02d}:0{0}+02:00</time></trkpt>'
    inner = "".join(f"<trk><trkseg>{''.join(point.format(n, m) for n in range(4))}</trkseg></trk>" for m in tracks)
    return f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">{inner}</gpx>'


def kml(inner):
    spaces = 'xmlns="http://earth.google.com/kml/2.1" xmlns:gx="http://www.google.com/kml/ext/2.2"'
    return f"<kml {spaces}><Folder>{inner}</Folder></kml>"


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", text)
    return content.getvalue()


WHENS = [f"<when>2024-06-01T12:00:0{n}Z</when>" for n in range(4)]
COORDS = "".join(f"<gx:coord>8 47.00{n} 50{n}</gx:coord>" for n in range(4))
TRACK = kml(f"<Placemark><gx:Track>{''.join(WHENS)}{COORDS}</gx:Track></Placemark>")
MARK = "<Placemark><TimeStamp>{1}</TimeStamp><Point><coordinates>8,47.00{0},50{0}</coordinates></Point></Placemark>"
MARKS = kml("".join(MARK.format(*each) for each in enumerate(WHENS)))


@pytest.mark.parametrize("content", [gpx(0), "\ufeff\n" + gpx(0), TRACK, zipped(TRACK), MARKS], ids=range(5))
def test_gpx_and_kml(read, content):
    path = read(content)
    assert (path.seconds, path.start_utc) == (3, NOON)
    assert path.places[-1] == pytest.approx([47.003, 8, 503], abs=1e-6)


def test_of_several_tracks_one_is_chosen(read):
    with pytest.raises(InputError, match=r"2 tracks .*2: 2024-06-01 12:30, 3 s.*--track"):
        read(gpx(0, 30))
    assert read(gpx(0, 30), track=2).start_utc == NOON + 1800


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (gpx(0)[:-30], "cut short"),
        (kml("<Placemark><LineString><coordinates>8,47,1 8,48,2</coordinates></LineString></Placemark>"), "with times"),
        (TRACK.replace(WHENS[0], ""), "3 times but 4 positions"),
        ("<html></html>", "neither GPX nor KML"),
        (zipped(TRACK)[:80], "archive cannot be read"),
        (b"\xa3\x95\x80\x80YFMT\0", "autopilot's own log"),
        ("time,east,north,up\n".encode("utf-16"), "UTF-8"),
        ("Dear diary,\nnothing flew.", "not a telemetry log"),
    ],
    ids=range(9),
)
def test_other_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


SOUND = [flight(), gpx(0).encode(), zipped(TRACK), MARKS.encode(), "".join(gga(f"12000{n}") for n in range(4)).encode()]


@settings(max_examples=150)
@given(st.sampled_from(SOUND), st.floats(0, 1), st.integers(0, 30), st.binary(max_size=4))
def test_any_damage_gives_a_sound_path_or_an_error(read, content, share, cut, put):
    at = int(share * len(content))
    with contextlib.suppress(InputError):
        path = read(content[:at] + put + content[at + cut :])
        assert np.isfinite(path.points).all()
        assert (np.diff(path.times) > 0).all()
