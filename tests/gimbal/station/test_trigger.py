import os
import termios
from contextlib import closing

import pytest
import serial

from gimbal.rig import Trigger
from gimbal.station.trigger import TriggerOutput


@pytest.fixture
def port(monkeypatch):
    """A pseudo-terminal has no such lines, so this keeps each level that one is set to."""
    levels = {"rts": [], "txd": []}
    monkeypatch.setattr(serial.Serial, "_update_rts_state", lambda self: levels["rts"].append(self.rts))
    monkeypatch.setattr(serial.Serial, "_update_break_state", lambda self: levels["txd"].append(self.break_condition))
    ends = os.openpty()
    yield ends[1], levels
    for end in ends:
        os.close(end)


@pytest.mark.parametrize(("line", "other"), [("rts", "txd"), ("txd", "rts")])
def test_only_a_pulse_raises_the_line_and_closing_ends_one(port, line, other):
    terminal, levels = port
    with closing(TriggerOutput(Trigger(output="serial", port=os.ttyname(terminal), line=line))) as output:
        assert not any(levels[line])
        output.fire(0.0, head_answers=False)
        assert levels[line][-1]
    assert not levels[line][-1] and not any(levels[other])


def test_the_port_is_left_at_the_speed_at_which_linux_opens_it_with_rts_low(port):
    TriggerOutput(Trigger(output="serial", port=os.ttyname(port[0]))).close()
    assert termios.tcgetattr(port[0])[5] == termios.B0
