from pathlib import Path

import numpy as np

from gimbal.analysis.edits import Edits, TrialEvent
from gimbal.recording.reader import Recording


def test_edits():
    recording = Recording.open(Path(__file__).with_name("v1") / "recording")
    edits = Edits.of(recording)
    assert edits.track_names == ["target", "canopy"]
    np.testing.assert_equal(edits.track(recording).boxes[2:5, 0], [27.152401, 20, np.nan])
    assert edits.track(recording, "canopy").boxes[2].tolist() == [6, 6, 7, 8]
    assert edits.events([TrialEvent("apogee", 1, 0.02)]) == [("release", 2, 0.04, True)]
    assert [edit.name for edit in edits.file.undone] == ["touchdown"]
