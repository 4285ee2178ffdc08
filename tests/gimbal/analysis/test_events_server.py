import pytest

from gimbal.analysis.edits import Edits
from gimbal.analysis.events_server import Ranging, found_events
from gimbal.analysis.measure.options import Options
from gimbal.cli.main import app


def test_the_desk_gets_the_events_that_the_reviewer_has_not_placed(desk):
    desk = desk().start()
    for n in range(150):
        desk.run(1, head_azimuth=0.0, head_pitch=max(100 - n, 0) / 10)
    recording = desk.finish()
    events, problem = found_events(recording.path, Ranging())
    assert ({event.name: event.frame for event in events}, problem) == ({"touchdown": pytest.approx(100, abs=2)}, "")
    Edits.of(recording).place_event("touchdown", 90, 1.8)
    assert found_events(recording.path, Ranging()) == ([], "")
    assert "nowhere" in found_events(recording.path, Ranging(others=(recording.path / "nowhere",)))[1]


@pytest.mark.parametrize("given", [{"size": 1.5}, {"plane": (-20.0, 300.0, 90.0), "ground": 0.0}])
@pytest.mark.parametrize("command", ["measure", "report"])
def test_the_commands_get_the_same_range(monkeypatch, command, given):
    def stop(**options):
        raise LookupError(Options(**options))

    monkeypatch.setattr("gimbal.analysis.measure.options.Options", stop)
    with pytest.raises(LookupError) as stopped:
        app([command, "shot", *Ranging(**given).arguments], standalone_mode=False)
    assert stopped.value.args == (Options(**given),)
