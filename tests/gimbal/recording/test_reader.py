import csv
import io
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gimbal.errors import InputError
from gimbal.messages.request_text import dump_request, parse_request
from gimbal.recording import layout
from gimbal.recording.reader import Recording
from gimbal.station import requests as r

MARKS = ['=HYPERLINK("x")', "+1", "'@a", 'ü, "b"; c', "#3", "time"]


@pytest.fixture
def recording(desk):
    desk = desk().start()
    for text in MARKS:
        desk.note("mark", text)
    desk.run(5, limited_by="=tower")
    desk.run(5, at=None)
    return desk.finish()


def resave(path, change=lambda rows: rows, separator=",", start=""):
    text = io.StringIO()
    rows = list(csv.reader(io.StringIO(path.read_text("utf-8-sig"))))
    csv.writer(text, delimiter=separator).writerows(change(rows))
    path.write_bytes((start + text.getvalue()).encode())


def test_text_stays_text(recording):
    assert [event.text for event in recording.events[:-1]] == MARKS
    assert recording.row(0).limited_by == "=tower"
    for name in layout.COLUMNS:
        rows = csv.reader(io.StringIO((recording.path / name).read_text()))
        assert not any(cell.startswith(("=", "+", "@")) for row in rows for cell in row)


@pytest.mark.parametrize(
    "way",
    [
        {"start": "\ufeffDrop 3, second try\r\n\r\n"},
        {"separator": ";", "change": lambda rows: [[cell.replace(".", ",") for cell in row] for row in rows]},
        {"separator": "\t", "change": lambda rows: [[cell.upper() for cell in rows[0]], [], *rows[1:], [""] * 9]},
        {"change": lambda rows: [rows[0], *rows[:0:-1]]},
        {"change": lambda rows: [["mine", *reversed(row)] for row in rows]},
    ],
)
def test_telemetry_survives_a_spreadsheet(recording, way):
    resave(recording.path / layout.TELEMETRY, **way)
    np.testing.assert_equal(Recording.open(recording.path).telemetry, recording.telemetry)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [row[:2] + row[3:] for row in rows], "column called time"),
        (lambda rows: [row[:10] for row in rows], "no column is called head_azimuth"),
        (lambda rows: [*rows, ["", "10", "soon"]], "line 12, column time"),
        (lambda rows: [*rows, ["Total", "45", "0.9"]], "line 12, column mode"),
    ],
)
def test_broken_telemetry_is_refused_with_the_cause(recording, change, message):
    resave(recording.path / layout.TELEMETRY, change)
    with pytest.raises(InputError, match=message):
        Recording.open(recording.path)


@pytest.mark.parametrize("tail", [b"", b"\0" * 300])
def test_a_cut_off_recording_opens_as_far_as_it_goes(recording, tail):
    (recording.path / layout.UNFINISHED).touch()
    for name, cut in {layout.TELEMETRY: 40, layout.EVENTS: 9, "camera/index.bin": 7}.items():
        file = recording.path / name
        file.write_bytes(file.read_bytes()[:-cut] + tail)
    pixels = recording.path / "camera/00000.frames"
    pixels.write_bytes(pixels.read_bytes()[: pixels.stat().st_size * 3 // 4])
    cut = Recording.open(recording.path)
    assert (cut.complete, len(cut), len(cut.frames), len(cut.events)) == (False, 9, 7, len(MARKS))
    assert cut.frame(8) is None


def test_an_empty_recording_opens(desk):
    recording = desk().start().finish()
    assert (len(recording), len(recording.frames), recording.seconds, recording.frames.at(0)) == (0, 0, 0, None)


def test_a_recording_is_found_by_its_parent_or_a_file(recording, desk, tmp_path):
    for path in (recording.path.parent, recording.path / layout.TELEMETRY):
        assert Recording.open(path).path == recording.path
    other = desk().start().finish()
    with pytest.raises(InputError, match=f"holds 2 recordings.*{other.path.name}"):
        Recording.open(recording.path.parent)
    with pytest.raises(InputError, match="not a recording"):
        Recording.open(tmp_path)
    with pytest.raises(InputError, match="no such folder"):
        Recording.open(tmp_path / "nowhere")


def test_a_newer_format_is_refused(recording):
    manifest = recording.path / layout.MANIFEST
    manifest.write_text(manifest.read_text().replace("version = 3", "version = 4"))
    with pytest.raises(InputError, match="version 4 is newer"):
        Recording.open(recording.path)


def test_every_request_survives_as_text():
    special = [
        r.GoTo(1, 2),
        r.GoToPlace(1, 2, 3),
        r.Select(tuple(np.float32([1, 2]))),
        r.SetLaw(net=Path("ü")),
        r.Acquire((1, 2, 3, 4)),
    ]
    for request in special + [kind() for kind in get_args(r.Request) if kind not in map(type, special)]:
        assert parse_request(dump_request(request)) == request


@given(st.text(st.characters(exclude_categories=["Cc", "Zl", "Zp"])) | st.text("'=+-@# a"))
def test_any_line_of_text_survives_as_a_cell(text):
    cell = layout.as_cell(text)
    assert layout.from_cell(cell) == text
    assert not cell.lstrip().startswith(tuple("=+-@"))
