"""The whole path, from a rig file with real drivers to the emulated motors.

These tests show that the stop comes; test_hiccups.py proves its deadlines on a stepped clock, and
tools/bench_drivers.py times it. Only the PLC has a watchdog, and the other
heads are sent bare speeds here, so their stop can only have come from Gimbal.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

from drivers import DeviceError
from drivers.cameras.stream import StreamCamera
from drivers.emulators.onvif import PASSWORD
from gimbal import Rig
from gimbal.messages.modes import Mode
from gimbal.messages.progress import unreported
from gimbal.routines.bringup.doctor import examine
from gimbal.routines.shot.runner import Plan, Shot
from gimbal.sim.scenario import Scenario
from gimbal.sim.serve import serve
from gimbal.station import requests
from gimbal.station.opening import open_station
from gimbal.station.setup import Setup

SMALL = {
    "camera.width": 256,
    "camera.height": 192,
    "camera.focal_length_mm": 16,
    "camera.pixel_format": "mono",
    "camera.fps": 20,
    "recording.start_at_lock": False,
}
LONG_WAIT = 120  # a first run compiles
JOG = requests.Jog(3, 1)


class Range:
    """A served rig, and an operator who copes with the pauses of a busy machine by arming again."""

    def __init__(self, served, folder):
        self.served, self.rig_file = served, folder / "rig.toml"
        if served.emulator.driver in ("visca", "ptu"):
            served.emulator.table["self_limiting"] = False
        self.rig_file.write_text(served.rig_file())
        self.station = None

    @property
    def moving(self):
        return any(self.served.emulator.plant.speeds)

    def wait(self, condition, step=None):
        give_up = time.monotonic() + LONG_WAIT
        while not condition():
            assert time.monotonic() < give_up, self.station and self.station.message
            if step:
                step()
            self.station.cycle() if self.station else time.sleep(0.005)

    def idle(self, seconds, step=None):
        until = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > until, step)

    @contextmanager
    def attended(self):
        with open_station(Setup(rig=Rig.load(self.rig_file))) as self.station:
            self.station.wait_until_ready()
            yield self.station

    def arm(self):
        self.station.request(requests.Reset())
        self.station.request(requests.Arm())

    def jog(self):
        self.wait(lambda: self.moving and self.station.mode.armed, lambda: (self.arm(), self.station.request(JOG)))

    def track(self):
        self.wait(lambda: not self.station.feed.problem and not self.station.request(requests.Select(self.box())))
        self.served.start()
        self.resume()

    def resume(self):
        def step():
            self.arm()
            self.station.request(requests.Resume())

        self.wait(lambda: self.moving and self.station.mode == Mode.TRACKING, step)

    def box(self):
        return self.served.target_box()

    @contextmanager
    def headless(self):
        """A gimbal-run of its own that has the head moving."""
        box = ",".join(f"{value:.1f}" for value in self.box())
        command = [sys.executable, "-c", "from gimbal.cli.run import main; main()", "--rig", self.rig_file, "--arm"]
        with ExitStack() as stack:
            process = None

            def keep_one_running():
                nonlocal process
                if process is None or process.poll() is not None:
                    process = subprocess.Popen([*command, "--box", box], start_new_session=True)
                    stack.enter_context(process)
                    stack.callback(process.kill)

            self.wait(lambda: self.moving, keep_one_running)
            yield process


@pytest.fixture
def make_range(tmp_path):
    with ExitStack() as stack:

        def make(protocol, off_target=(0, 0), resume_within_s=2):
            rig = Rig.load("paper").changed(SMALL | {"head.resume_within_s": resume_within_s})
            scenario = Scenario.load("weave").changed({"offset": off_target})
            return Range(stack.enter_context(serve(protocol, rig, scenario, patience=8)), tmp_path)

        yield make


@pytest.mark.parametrize(
    ("protocol", "ending"),
    [("pelco-d", signal.SIGKILL), ("akd", signal.SIGKILL), ("visca", signal.SIGINT), ("ptu", signal.SIGTERM)],
)
def test_the_head_stops_when_the_station_is_ended(make_range, protocol, ending):
    site = make_range(protocol, off_target=(1.5, 1))
    with site.headless() as process:
        os.killpg(process.pid, ending)  # the whole group, as a terminal does
        assert process.wait(LONG_WAIT) in (-signal.SIGKILL, 130, 3)
        site.wait(lambda: not site.moving)


@pytest.mark.parametrize("protocol", ["ads", "visca-udp"])
def test_nothing_moves_until_armed_and_a_stalled_loop_stops_the_head(make_range, protocol):
    site = make_range(protocol)
    with site.attended() as station:
        site.idle(0.2, lambda: station.request(JOG))
        assert station.head.azimuth == pytest.approx(site.served.simulation.start_angles[0], abs=0.01)
        site.jog()

        site.station = None  # no more cycles
        site.wait(lambda: not site.moving)
        site.station = station
        site.wait(lambda: not station.mode.armed)
        site.idle(0.2, lambda: station.request(JOG))
        assert not site.moving


def test_lost_video_ends_in_a_stop_and_jogging_still_works(make_range):
    site = make_range("ptu")
    with site.attended() as station:
        site.track()
        site.served.inject("lost-video")
        site.wait(lambda: station.feed.problem and station.mode != Mode.TRACKING and not site.moving)
        assert station.supervisor.has_target
        site.jog()


@pytest.mark.parametrize("protocol", ["ads", "pelco-d"])
def test_a_shot_goes_on_after_the_links_process_is_killed_or_frozen(make_range, protocol):
    site = make_range(protocol, resume_within_s=10)
    with site.attended() as station:
        site.track()
        station.devices.link._child.process.kill()
        site.wait(lambda: station.mode == Mode.FAULT)
        site.wait(lambda: station.mode.following and site.moving)
        with station.devices.link.frozen():
            site.wait(lambda: station.mode == Mode.FAULT)
        site.wait(lambda: station.mode.following and site.moving)


def test_an_onvif_camera_gives_its_picture_and_its_password_stays_out_of_the_recording(make_range, tmp_path):
    site = make_range("onvif")
    with open_station(Setup(rig=Rig.load(site.rig_file), recordable=True)) as site.station:
        site.station.wait_until_ready()
        site.station.require(requests.Record(folder=tmp_path / "shots"))
        site.wait(lambda: site.station.recorder.status.frames)
        assert site.station.rig.camera.driver == "onvif"
    stored = [path.read_bytes() for path in (tmp_path / "shots").rglob("*") if path.is_file()]
    assert stored
    assert not any(PASSWORD.encode() in content for content in stored)


def test_a_rehearsal_on_an_emulator_is_not_called_live(make_range):
    site = make_range("visca")
    with site.attended() as station:
        assert (station.setup.simulated, station.setup.source) == (False, "SIMULATED")
        assert station.setup.facts()["drivers"]["emulated"] == "visca"


@pytest.mark.parametrize(
    ("protocol", "faults"),
    [("ads", ["closed", "drive-fault"]), ("akd", ["closed"]), ("pelco-d", ["closed", "reversed"])],
)
def test_a_fault_and_a_reconnection_leave_the_station_disarmed(make_range, protocol, faults):
    words = {"closed": "closed", "drive-fault": "azimuth drive: Lag error", "reversed": "azimuth"}
    site = make_range(protocol)
    with site.attended() as station:
        for fault in faults:
            site.jog()
            site.served.inject(fault)

            def named(fault=fault):
                return words[fault] in station.message.lower() + station.message

            site.wait(lambda: named() and station.mode == Mode.FAULT, lambda: (site.arm(), station.request(JOG)))
            assert station.request(requests.Arm())
            site.served.heal()
            site.wait(lambda: station.mode == Mode.DISARMED, lambda: station.request(requests.Reset()))
            site.wait(lambda: not site.moving)
            site.idle(0.15, lambda: station.request(JOG))
            assert not site.moving


def test_an_unhomed_head_jogs_but_does_not_track_and_a_second_station_is_locked_out(make_range, monkeypatch):
    site = make_range("ads")
    site.served.inject("not-homed")
    with site.attended() as station:
        assert "not homed" in station.request(requests.Select(site.box()))

        monkeypatch.setattr(StreamCamera, "open", lambda _: pytest.fail("the camera was opened"))
        by_name = Setup(rig=station.rig.changed({"head.ads.host": "localhost", "head.ads.net_id": "127.0.0.1.9.9"}))
        with pytest.raises(DeviceError, match=f"in use by .* .process {os.getpid()}"), open_station(by_name):
            pass
        assert "in use by" in examine(by_name, unreported)["Devices"].advice
        site.idle(0.1)
        assert station.head  # its connection was not cut
        site.jog()


def test_an_akd_that_is_not_scaled_as_the_rig_file_says_is_stopped_in_its_first_motion(make_range):
    site = make_range("akd")
    device, fastest = site.served.emulator.device, []
    device.counts_per_turn, device.speed_counts_per_turn = 360_000, 60_000  # MODBUS.SCALING 0, in degrees and rpm

    def jog_fast():
        station.request(requests.Arm())
        station.request(requests.Jog(10, 0))
        fastest.append(abs(device.plant.speeds[0]))

    with site.attended() as station:
        site.wait(lambda: "Check the drive's scaling" in station.message, jog_fast)
        site.wait(lambda: not site.moving)
    assert max(fastest) == pytest.approx(17.5, abs=0.1)  # and not 175


@pytest.mark.parametrize("protocol", ["visca-tcp", "onvif"])
def test_a_shot_over_the_network_holds_its_target(protocol):
    rig = Rig.load("paper").changed(SMALL | {"head.resume_within_s": 10})
    with open_station(Setup(rig=rig, via=protocol, patience=8)) as station:
        shot = Shot(station, Plan(seconds=3))
        shot.run()
        summary, (azimuth, _) = shot.summary(), station.simulation.true_angles(station.clock.now())
        assert (summary["lost"], summary["in_frame_fraction"]) == (False, 1)
        assert abs(azimuth - station.simulation.start_angles[0]) > 1
