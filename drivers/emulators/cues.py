"""A vehicle's telemetry or a GPS tracker, on a loopback socket or a pseudo-terminal."""

import math
import select
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from pymavlink.dialects.v20 import common
from pynmeagps import GET, NMEAMessage

from drivers.cues.fix import Fix
from drivers.emulators.ports import LOOPBACK, Peer, SerialPort, TcpPort

_TICK_S = 0.005


def mavlink_frames(fix: Fix) -> bytes:
    """What an autopilot sends about one fix."""
    link = common.MAVLink(None, fix.vehicle or 1, common.MAV_COMP_ID_AUTOPILOT1)
    place = round(fix.latitude * 1e7), round(fix.longitude * 1e7), round(fix.height * 1e3)
    east, north, up = (round(100 * speed) for speed in fix.velocity or (0, 0, 0))
    boot_ms, unknown = round(1e3 * (fix.sampled_s or 0)) % 2**32, 0xFFFF
    quality = common.GPS_FIX_TYPE_NO_FIX if fix.fault else common.GPS_FIX_TYPE_3D_FIX
    above_home = round(1e3 * (fix.above_home or 0))
    messages = (
        link.heartbeat_encode(common.MAV_TYPE_QUADROTOR, common.MAV_AUTOPILOT_ARDUPILOTMEGA, 0, 0, 0),
        link.global_position_int_encode(boot_ms, *place, above_home, north, east, -up, unknown),
        link.gps_raw_int_encode(1000 * boot_ms, quality, *place, 100, 150, unknown, unknown, 12),
    )
    return b"".join(message.pack(link) for message in messages)


def nmea_sentences(fix: Fix) -> bytes:
    time = datetime.fromtimestamp(fix.sampled_s or 0, UTC).time()
    place = {"lat": fix.latitude, "lon": fix.longitude, "alt": round(fix.height, 2), "altUnit": "M"}
    return NMEAMessage("GN", "GGA", GET, time=time, quality=int(not fix.fault), numSV=12, HDOP=1.0, **place).serialize()


@contextmanager
def emulate_cue(
    protocol: Literal["mavlink", "nmea"],
    fixes: Callable[[], Iterable[Fix]],
    medium: Literal["tcp", "udp", "serial"] = "tcp",
) -> Iterator[dict[str, Any]]:
    """Sends what `fixes` gives at each call, until the block ends. Yields the driver's table of a rig file."""
    encode, ending = mavlink_frames if protocol == "mavlink" else nmea_sentences, threading.Event()
    with ExitStack() as stack:
        if medium == "udp":
            peers, table = _datagrams(stack)
        else:
            port = TcpPort(0, max_clients=4) if medium == "tcp" else SerialPort()
            stack.callback(port.unplug)
            peers, table = partial(_peers, port), {"tcp_port" if medium == "tcp" else "port": port.name}

        def send() -> None:
            while not ending.wait(_TICK_S):
                data = b"".join(encode(fix) for fix in fixes() if math.isfinite(fix.height))
                for peer in peers():
                    if data:
                        peer.send(data)

        thread = threading.Thread(target=send, name="cue-emulator", daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(ending.set)
        yield table


def _peers(port: TcpPort | SerialPort) -> list[Peer]:
    for file in select.select(port.files(), [], [], 0)[0]:
        if peer := port.read(file):
            peer.received = b""
    return port.peers


def _datagrams(stack: ExitStack) -> tuple[Callable[[], list[Peer]], dict[str, Any]]:
    sender = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    sender.bind((LOOPBACK, 0))
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind((LOOPBACK, 0))
        free = probe.getsockname()
    return lambda: [Peer(lambda data: sender.sendto(data, free))], {"udp_port": free[1]}
