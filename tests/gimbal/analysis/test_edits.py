import numpy as np
import pytest

from gimbal.analysis.edits import TARGET, Edits, TrialEvent
from gimbal.errors import InputError

UNSEEN = [np.nan] * 4


@pytest.fixture
def reopen(tmp_path):
    return lambda fingerprint=tmp_path.name: Edits.of_video(tmp_path / "flight.mp4", fingerprint)


def lefts(edits, name=TARGET):
    return np.nan_to_num(edits.track_over(np.array([0, 1, 2, 4, 5]), name).boxes[:, 0], nan=-1).tolist()


def test_a_recording_is_corrected_and_left_as_it_was(desk):
    desk = desk().start()
    desk.run(4)
    desk.run(2, at=None)
    recording = desk.finish()
    before = {path: path.read_bytes() for path in recording.path.rglob("*") if path.is_file()}
    Edits.of(recording).set_boxes(TARGET, [4, 3, 2], [[4, 0, 9, 9], UNSEEN, [2, 0, 9, 9]], [1, 0, 0.5], drawn=[4])
    edits = Edits.of(recording)
    track, columns = edits.track(recording), edits.applied(recording).telemetry
    np.testing.assert_equal(columns["box_x"], [75, 75, 2, np.nan, 4, np.nan])
    assert columns["status"][2:].tolist() == ["tracking", "searching", "tracking", "lost"]
    assert (np.flatnonzero(track.edited).tolist(), np.flatnonzero(track.drawn).tolist()) == ([2, 3, 4], [4])
    assert recording.telemetry["box_x"][2] == 75
    assert before == {path: path.read_bytes() for path in recording.path.rglob("*") if path.is_file()}


def test_later_edits_win_and_undo_outlasts_a_restart(reopen):
    edits = reopen()
    edits.set_boxes(TARGET, range(6), [[n, 0, 5, 5] for n in range(6)])
    edits.set_boxes(TARGET, [1, 2], [[9, 0, 5, 5], UNSEEN])
    edits.set_boxes("canopy", [4], [[7, 0, 5, 5]])
    assert (lefts(edits), lefts(edits, "canopy")) == ([0, 9, -1, 4, 5], [-1, -1, -1, 7, -1])
    assert reopen().undo().track == "canopy"
    reopen().undo()
    assert (lefts(reopen()), reopen().track_names) == ([0, 1, 2, 4, 5], [TARGET])
    reopen().redo()
    reopen().remove_track(TARGET)
    assert (reopen().redo(), lefts(reopen())) == (None, [-1] * 5)


def test_events_are_added_moved_and_removed_by_name(reopen):
    edits, found = (
        reopen(),
        [TrialEvent("release", 1, 0.1), TrialEvent("apogee", 2, 0.2), TrialEvent("burnout", 3, 0.3)],
    )
    edits.place_event(" Release", 9, 0.9)
    edits.place_event('Flash\n"2"', 0, 0.0)
    edits.remove_event("Apogee")
    assert reopen().events(found) == [('Flash "2"', 0, 0, True), found[2], ("release", 9, 0.9, True)]


def test_two_windows_lose_nothing_of_each_other(reopen):
    one, other = reopen(), reopen()
    for n, edits in enumerate([one, other, one]):
        edits.place_event(f"flash {n}", n, n)
    assert len(reopen().events()) == 3


def test_edits_that_cannot_lie_beside_the_video_are_kept_elsewhere_until_they_can(reopen):
    edits = reopen()
    edits.file.beside.mkdir()  # permissions would not stop root
    edits.place_event("flash", 1, 0.1)
    assert (reopen().file.path, len(reopen().events())) == (edits.file.spare, 1)
    edits.file.beside.rmdir()
    reopen().place_event("bang", 2, 0.2)
    assert (reopen().file.path, len(reopen().events())) == (edits.file.beside, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "newer than this release"),
        ('"source":"', '"source":"x', "another shot of the same name"),
        ("5.0,5.0", "0,5.0", "line 2: damaged"),
        ("]]}", "", "line 2: damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused(reopen, old, new, message):
    edits = reopen()
    edits.set_boxes(TARGET, [1], [[1, 1, 5, 5]])
    edits.file.path.write_text(edits.file.path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        reopen()
