"""The TwinCAT sources: their syntax, their layout, and their logic, translated to Python and run against a model NC."""

import ctypes
import math
import random
import re
import subprocess
import sys
import xml.etree.ElementTree as xml
from importlib.resources import files
from types import SimpleNamespace

import pytest

from drivers import AxisSpec
from drivers.emulators import plc_program
from drivers.heads.ads import _axis_fault
from drivers.plc import layout

CYCLE = 0.002
AXIS = AxisSpec(limits=(-10, 20), max_speed=60, max_acceleration=200)
STRUCTURES = {
    "ST_GimbalCommand": layout.Command,
    "ST_GimbalAxisStatus": layout.AxisStatus,
    "ST_GimbalStatus": layout.Status,
}
NC_STRUCTURES = {"ST_AxisParameterSet": SimpleNamespace}
TYPES = {
    "DINT": ctypes.c_int32,
    "UDINT": ctypes.c_uint32,
    "DWORD": ctypes.c_uint32,
    "LREAL": ctypes.c_double,
} | STRUCTURES
SOURCES = {
    path.name.split(".")[0]: xml.fromstring(path.read_bytes())[0]
    for path in files("drivers.plc").iterdir()
    if ".Tc" in path.name
}


def text(name, part):
    return re.sub(r"//.*", "", SOURCES[name].findtext(part, ""))


def variables(name):
    return re.findall(r"(\w+) : (\w+)(?: := (\S+))?;", text(name, "Declaration"))


def value(literal):
    return int(literal[3:], 16) if literal.startswith("16#") else float(literal) if "." in literal else int(literal)


def expression(source):
    source = re.sub(r"(?<![:<>])=", "==", " ".join(source.split())).replace("<>", "!=").replace(":=", "=")
    source = re.sub(r"(\w+\.nFlags)\.(\d)", r"bool(\1 >> \2 & 1)", source)
    return re.sub(r"\b(AND|OR|NOT)\b", lambda word: word[0].lower(), source)


def translate(source):
    """Enough of Structured Text for these files: IF, assignments and calls."""
    lines, depth = [], 0
    for word, condition, statement in re.findall(r"\s*(?:(ELSIF|IF)\s(.*?)THEN|(ELSE|END_IF|[^;]+;))", source, re.S):
        depth -= word == "ELSIF" or statement in ("ELSE", "END_IF")
        if word:
            line = f"{'if' if word == 'IF' else 'elif'} {expression(condition)}:"
        elif bit := re.fullmatch(r"(\S+)\.(\d) := (.*);", statement):
            line = f"{bit[1]} = {bit[1]} & ~(1 << {bit[2]}) | bool({expression(bit[3])}) << {bit[2]}"
        else:
            line = {"ELSE": "else:", "END_IF": ""}.get(statement, expression(statement))
        lines.append("    " * depth + line)
        depth += line.endswith(":")
    return compile("\n".join(lines), "structured text", "exec")


class NcAxis:
    """Follows its setpoints exactly, and objects to any that would jerk a real axis."""

    def __init__(self, position=0.0, cycle=CYCLE):
        self.NcToPlc = SimpleNamespace(SetPos=position, ActPos=position, ActVelo=0.0)
        self.Status = SimpleNamespace(Error=False, ErrorID=0, Homed=True, HasJob=False, ExtSetPointGenEnabled=False)
        self.cycle, self.direction, self.stepped = cycle, 0, False
        self.job_cycles, self.failing = 3, set()  # how long each kind of block takes, and the kinds that fail
        self.handing_over = False

    def ReadStatus(self):
        self.Status.HasJob = self.handing_over or self.Status.ExtSetPointGenEnabled

    def feed(self, Position, Velocity, Acceleration, Direction):
        step = 0.0
        if self.Status.ExtSetPointGenEnabled and not self.Status.Error:
            step = Position - self.NcToPlc.SetPos
            assert step == pytest.approx((Velocity + self.NcToPlc.ActVelo) / 2 * CYCLE, abs=1e-9)
            assert abs(Acceleration) <= AXIS.max_acceleration + 1e-6
            assert Direction * self.direction >= 0, "it did not pass through 0"
            assert not step or (step * Direction > 0 and Direction == self.direction), "it was not set a cycle early"
            assert not self.stepped or Direction == self.direction, "it was not held for a cycle"
            assert not (step and self.handing_over)
            self.NcToPlc = SimpleNamespace(SetPos=Position, ActPos=Position, ActVelo=Velocity)
        self.direction, self.stepped = Direction, bool(step)

    def trip(self, code):
        self.Status.Error, self.Status.ErrorID, self.NcToPlc.ActVelo = True, code, 0.0


class McBlock:
    """As PLCopen has it: a rising edge starts a job, and its outcome shows for a cycle, or until Execute falls."""

    def __init__(self, kind):
        self.kind, self.executing, self.left = kind, False, 0
        self.Status = self.Busy = self.Done = self.Error = False
        self.ErrorID, self.hands_over = 0x4222, "ExtSetPointGen" in kind

    def __call__(self, Axis, Execute=False, Enable=False, Parameter=None, **_):
        rising, self.executing, self.Status = Execute and not self.executing, Execute, Enable
        if not Execute:
            self.Done = self.Error = False
        if rising and not self.Busy:
            assert not Axis.NcToPlc.ActVelo or Parameter, f"{self.kind} on a moving axis"
            if self.hands_over:
                assert not Axis.handing_over
                Axis.handing_over = True
            self.Busy, self.left = True, Axis.job_cycles
        elif self.Busy:
            self.left -= 1
            if not self.left:
                self.Busy, self.Error = False, self.kind in Axis.failing
                self.Done = not self.Error
                self.finish(Axis, Parameter)

    def finish(self, axis, parameters):
        axis.handing_over &= not self.hands_over
        if self.Error:
            return
        if self.kind == "MC_Reset":
            axis.Status.Error = False
        elif self.kind == "MC_ReadParameterSet":
            parameters.fAxisCycleTime = axis.cycle
        else:
            axis.Status.ExtSetPointGenEnabled = self.kind == "MC_ExtSetPointGenEnable"


CONSTANTS = SimpleNamespace(**{name: value(literal) for name, _, literal in variables("GVL_Gimbal") if literal})
LIBRARY = {
    "TRUE": True,
    "FALSE": False,
    "SQRT": math.sqrt,
    "ABS": abs,
    "MIN": min,
    "MAX": max,
    "LIMIT": lambda low, x, high: min(max(x, low), high),
    "UDINT_TO_LREAL": float,
    "DINT_TO_LREAL": float,
    "GVL_Gimbal": CONSTANTS,
    "GETCURTASKINDEXEX": lambda: 1,
    "TwinCAT_SystemInfoVarList": SimpleNamespace(_TaskInfo={1: SimpleNamespace(CycleTime=CYCLE * 1e7)}),
    "POSITIONTYPE_ABSOLUTE": 1,
    "MC_ExtSetPointGenFeed": lambda Axis, **setpoint: Axis.feed(**setpoint),
}


class Block:
    __slots__ = ("__dict__", "code")

    def __init__(self, name):
        self.code = translate(text(name, "Implementation/ST"))
        for variable, kind, literal in variables(name):
            if kind.startswith(("FB_", "MC_")):
                setattr(self, variable, Block(kind) if kind in SOURCES else McBlock(kind))
            else:
                setattr(self, variable, value(literal) if literal else (STRUCTURES | NC_STRUCTURES).get(kind, int)())

    def __call__(self, **inputs):
        declared = len(vars(self))
        vars(self).update(inputs)
        exec(self.code, dict(LIBRARY), vars(self))
        assert len(vars(self)) == declared, "an undeclared name was assigned"


class Plc:
    def __init__(self, azimuth=0.0, pitch=None):
        self.block, self.axes = Block("FB_Gimbal"), (NcAxis(azimuth), pitch or NcAxis())
        self.command, self.status = layout.Command(nVersion=layout.VERSION), layout.Status()
        self.run(6)

    def run(self, cycles, fed=True):
        limits = SimpleNamespace(fLowest=-10, fHighest=20, fMaxSpeed=60, fMaxAcceleration=200)
        for _ in range(cycles):
            self.command.nCounter += fed
            self.block(
                bPower=True,
                stAzimuth=self.axes[0],
                stPitch=self.axes[1],
                stAzimuthLimits=limits,
                stPitchLimits=limits,
                stCommand=self.command,
                stStatus=self.status,
            )

    def arm(self, then_speed):
        self.command.nFlags, self.command.nArmCode, self.command.nAzimuthSpeed = layout.ENABLE, self.status.nArmCode, 0
        self.run(1)
        self.command.nAzimuthSpeed = round(then_speed * layout.COUNTS_PER_DEGREE)

    def reset(self):
        self.command.nFlags = layout.RESET
        self.run(2)
        self.command.nFlags = 0
        self.run(12)


def test_blark_accepts_the_syntax(tmp_path):
    parts = [
        source.findtext("Declaration") + (f"{body}END_FUNCTION_BLOCK\n" if (body := source.findtext(".//ST")) else "")
        for source in SOURCES.values()
    ]
    (tmp_path / "all.st").write_text("\n".join(parts))
    result = subprocess.run(
        [sys.executable, "-m", "blark", "parse", tmp_path / "all.st"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", STRUCTURES)
def test_structures_equal_pythons_under_any_packing(name):
    fields = tuple((field, TYPES[kind]) for field, kind, _ in variables(name))
    assert fields == STRUCTURES[name]._fields_
    assert ctypes.sizeof(STRUCTURES[name]) == sum(ctypes.sizeof(kind) for _, kind in fields)


def test_constants_equal_pythons():
    assert vars(CONSTANTS) == {
        "LAYOUT_VERSION": layout.VERSION,
        "COUNTS_PER_DEGREE": layout.COUNTS_PER_DEGREE,
        "WATCHDOG_TIME": plc_program.WATCHDOG_TIME,
        "REACTION_TIME": plc_program.REACTION_TIME,
        "UNHOMED_SPEED": plc_program.UNHOMED_SPEED,
    }


@pytest.mark.parametrize(("start", "speed", "end"), [(0, 2000, 20), (19, -2000, -10), (25, 60, 25), (25, -60, -10)])
def test_it_brakes_for_the_limits_and_may_move_inward(start, speed, end):
    plc = Plc(start)
    plc.arm(speed)
    for _ in range(700):
        plc.run(1)
        assert -10 <= plc.status.stAzimuth.fPosition <= max(start, 20)
        assert abs(plc.status.stAzimuth.fSpeed) <= 60
    assert plc.status.stAzimuth.fPosition == pytest.approx(end, abs=0.01)


def test_the_watchdog_latches_until_rearmed_at_zero_speed():
    plc = Plc()
    plc.arm(10)
    plc.command.nFlags |= layout.TRIGGER
    plc.run(50)
    plc.run(49, fed=False)
    assert (plc.status.nFlags, plc.status.stAzimuth.fSpeed, plc.block.bTrigger) == (layout.ARMED, 10, True)
    plc.run(40, fed=False)
    assert (plc.status.nFlags, plc.status.stAzimuth.fSpeed, plc.block.bTrigger) == (layout.WATCHDOG, 0, False)
    assert not plc.axes[0].Status.ExtSetPointGenEnabled

    plc.command.nAzimuthSpeed = 0  # a late write of the old session
    plc.run(5)
    plc.command.nArmCode, plc.command.nAzimuthSpeed = plc.status.nArmCode, 1
    plc.run(5)
    assert plc.status.nFlags == layout.WATCHDOG
    plc.arm(10)
    plc.run(50)
    assert (plc.status.nFlags, plc.status.stAzimuth.fSpeed) == (layout.ARMED, 10)


def test_an_error_on_one_axis_stops_the_other():
    plc = Plc()
    plc.arm(10)
    plc.run(50)
    plc.axes[1].trip(0x4550)
    plc.run(50)
    assert (plc.status.nFlags, plc.status.stAzimuth.fSpeed, plc.status.stPitch.nError) == (0, 0, 0x4550)


def test_a_reset_leaves_the_healthy_axis_to_brake():
    plc = Plc()
    plc.arm(40)
    plc.run(120)
    plc.axes[1].trip(0x4550)
    plc.run(5)
    plc.reset()
    assert plc.status.stAzimuth.fSpeed > 30
    assert _axis_fault(plc.status) is None
    plc.run(120)
    assert not any(axis.Status.ExtSetPointGenEnabled for axis in plc.axes)


def test_a_task_that_is_not_at_the_ncs_cycle_time_never_arms():
    plc = Plc(pitch=NcAxis(cycle=0.001))
    plc.arm(10)
    plc.run(20)
    assert (plc.status.nFlags, plc.status.stAzimuth.fPosition) == (0, 0)
    assert "every 2 ms and the pitch axis's NC task (SAF) every 1 ms" in _axis_fault(plc.status)


def test_an_nc_that_is_late_to_start_is_asked_again():
    (pitch := NcAxis()).failing = {"MC_ReadParameterSet"}
    plc = Plc(pitch=pitch)
    assert "NC does not answer" in _axis_fault(plc.status)
    pitch.failing = set()
    plc.run(10)
    assert _axis_fault(plc.status) is None


@pytest.mark.parametrize("failing", ["MC_ExtSetPointGenEnable", "MC_ExtSetPointGenDisable"])
def test_a_handover_that_fails_is_an_error_until_a_reset(failing):
    plc = Plc()
    plc.axes[0].failing = {failing}
    plc.arm(0)
    plc.run(10)
    plc.command.nFlags = 0
    plc.run(10)
    plc.arm(10)
    plc.run(10)
    assert (plc.status.nFlags, plc.status.stAzimuth.nError, plc.status.stAzimuth.fPosition) == (0, 0x4222, 0)
    plc.axes[0].failing = set()
    plc.reset()
    plc.arm(10)
    plc.run(40)
    assert plc.status.stAzimuth.fSpeed == 10


def test_arming_waits_until_the_axes_have_been_handed_back():
    plc = Plc()
    plc.arm(0)
    plc.run(10)
    plc.axes[0].job_cycles, plc.command.nFlags = 20, 0
    plc.run(2)
    plc.arm(0)
    plc.run(15)
    assert (plc.status.nFlags, _axis_fault(plc.status)) == (0, None)
    plc.run(10)
    assert plc.status.nFlags == layout.ARMED


def test_the_emulator_decides_as_the_function_block_does():
    rng, plc, emulated = random.Random(1), Plc(), plc_program.PlcProgram((AXIS, AXIS))
    emulated.command, command = plc.command, plc.command
    quiet, seen = 0, set()
    for _ in range(6000):
        if rng.random() < 0.03:
            command.nFlags = rng.choice([1, 1, 1, 1, 5, 5, 4, 2, 0])
            command.nArmCode = plc.status.nArmCode - (rng.random() < 0.2)
            command.nAzimuthSpeed = rng.choice([0, 0, rng.randint(-(10**8), 10**8)])
            command.nVersion = layout.VERSION + (rng.random() < 0.03)
            plc.axes[0].Status.Homed = rng.random() < 0.9
            quiet = rng.choice([0, 0, 0, 30, 70])
        quiet -= 1
        axis, flags = emulated.axis_statuses, layout.READY | layout.HOMED * plc.axes[0].Status.Homed
        axis[0].fPosition = plc.axes[0].NcToPlc.SetPos
        axis[0].nFlags = flags | plc.status.stAzimuth.nFlags & layout.BUSY
        axis[1].nFlags = layout.READY | plc.status.stPitch.nFlags & layout.BUSY
        plc.run(1, fed=quiet < 0)
        speeds = emulated.cycle(CYCLE)
        ours, theirs = emulated.status, plc.status
        assert (ours.nFlags, ours.nArmCode, emulated.trigger) == (theirs.nFlags, theirs.nArmCode, plc.block.bTrigger)
        if plc.block.fbAzimuth.bFeeding:
            assert speeds[0] == pytest.approx(plc.block.fbAzimuth.fTarget, abs=1e-9)
        seen.add((ours.nFlags, speeds[0] != 0))
    assert len(seen) == 4
