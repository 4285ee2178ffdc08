"""The live cues against their emulators, on loopback and pseudo-terminals."""

import socket
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.cues.fix import NO_FIX, Fix
from drivers.cues.mavlink import MavlinkSettings, MavlinkSource
from drivers.cues.nmea import NmeaSettings, NmeaSource
from drivers.emulators.cues import emulate_cue, mavlink_frames, nmea_sentences
from drivers.registry import driver_class

FIX = Fix(-33.8205912, -151.0647361, 123.45, 100.0, velocity=(1.0, 2.0, 3.0), above_home=20.0)


def until(condition):
    give_up = time.monotonic() + 20
    while not (result := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.005)
    return result


def ticking(fix):
    return lambda: [fix._replace(sampled_s=round(time.monotonic() % 80_000, 2))]


@pytest.mark.parametrize("medium", ["tcp", "udp", "serial"])
@pytest.mark.parametrize("protocol", ["mavlink", "nmea"])
def test_a_fix_arrives_whole(protocol, medium):
    kind = driver_class("cues", protocol)
    with emulate_cue(protocol, ticking(FIX), medium) as table, closing(kind(kind.Settings(**table))) as source:
        source.open()
        heard = until(source.read)[-1]
    assert heard.fix[:3] == pytest.approx(FIX[:3], abs=1e-6)
    assert (heard.fix.fault, source.problem) == ("", "")
    assert protocol == "nmea" or (heard.fix.velocity, heard.fix.above_home) == ((1, 2, 3), 20)


def test_it_sends_nothing_and_comes_back_after_a_lost_connection():
    with socket.create_server(("127.0.0.1", 0)) as server:
        with closing(MavlinkSource(MavlinkSettings(tcp_port=server.getsockname()[1]))) as source:
            source.open()
            server.accept()[0].close()
            assert "connection" in until(lambda: "TCP 127.0.0.1" in source.problem[:13] and source.problem)
            vehicle = server.accept()[0]
            vehicle.sendall(mavlink_frames(FIX._replace(fault=NO_FIX)) * 2)
            assert until(source.read)[-1].fix.fault == NO_FIX
        with vehicle:
            assert vehicle.recv(100) == b""


def test_a_port_that_a_ground_station_holds_is_left_to_it():
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        with closing(MavlinkSource(MavlinkSettings(udp_port=holder.getsockname()[1]))) as source:
            source.open()
            until(lambda: "another program listens there" in source.problem)
    assert MavlinkSource(MavlinkSettings()).line == "UDP 127.0.0.1:14550"


def test_of_two_vehicles_only_a_chosen_one_is_heard():
    both = b"".join(mavlink_frames(FIX._replace(vehicle=number)) for number in (1, 7))
    undecided, chosen = (MavlinkSource(MavlinkSettings(vehicle=number)) for number in (None, 7))
    decode = undecided._decoder()
    list(decode(both))
    assert not list(decode(both))
    assert "vehicles 1, 7" in undecided._why_no_fix()
    assert [fix.vehicle for fix in chosen._decoder()(both * 2)] == [7, 7]


@given(st.binary(max_size=60), st.integers(1, 90))
@pytest.mark.parametrize("protocol", ["mavlink", "nmea"])
def test_noise_and_any_split_cost_only_the_next_few_fixes(protocol, noise, size):
    source = MavlinkSource(MavlinkSettings()) if protocol == "mavlink" else NmeaSource(NmeaSettings())
    encode, decode = mavlink_frames if protocol == "mavlink" else nmea_sentences, source._decoder()
    data = noise + b"".join(encode(FIX._replace(sampled_s=100.0 + n)) for n in range(6))
    fixes = [fix for at in range(0, len(data), size) for fix in decode(data[at : at + size])]
    assert fixes[-1].sampled_s == 105
    assert all(fix[:3] == pytest.approx(FIX[:3], abs=1e-6) for fix in fixes)
