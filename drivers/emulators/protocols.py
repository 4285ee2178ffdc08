"""Starts an emulator by the name of its protocol."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from drivers.emulators.ads import AdsDevice
from drivers.emulators.akd import AkdDevice
from drivers.emulators.device import Device
from drivers.emulators.onvif import OnvifDevice
from drivers.emulators.pelco_d import PelcoDDevice
from drivers.emulators.plant import Plant
from drivers.emulators.ports import Port, SerialPort, TcpPort, UdpPort
from drivers.emulators.ptu import PtuDevice
from drivers.emulators.server import Emulator
from drivers.emulators.visca import ViscaDevice, ViscaTcpDevice, ViscaUdpDevice
from drivers.protocols import DeviceError, Head
from drivers.specs import AxisSpec
from drivers.zoom import Points

PROTOCOLS: dict[str, type[Device]] = {
    "ads": AdsDevice,
    "akd": AkdDevice,
    "pelco-d": PelcoDDevice,
    "visca": ViscaDevice,
    "visca-udp": ViscaUdpDevice,
    "visca-tcp": ViscaTcpDevice,
    "ptu": PtuDevice,
    "onvif": OnvifDevice,
}


@contextmanager
def emulate(
    protocol: str,
    head: Head,
    azimuth: AxisSpec,
    pitch: AxisSpec,
    *,
    port: int = 0,
    faults: Iterable[str] = (),
    seed: int = 0,
    patience: float = 1.0,
    zoom_table: Points = (),
) -> Iterator[Emulator]:
    """Opens `head` and serves it until the block ends.

    Port 0 is any free one; an AKD pair also takes the next. `patience` stretches the PLC's watchdog and
    the timeouts in `table`, for tests on a busy machine. `zoom_table` is that of a `head` which is also a Lens.
    """
    kind = _device(protocol)
    with ExitStack() as stack:
        head.open()
        stack.callback(head.close)
        plant = Plant(head, (azimuth, pitch), zoom_table)
        if kind.needs_position and not plant.reports_position:
            raise DeviceError(f"{protocol} always reports its position, so it cannot emulate a head that does not")
        ports = [_port(kind, port and port + unit) for unit in range(kind.units)]
        emulator = Emulator(kind(plant, patience), ports, seed)
        stack.callback(emulator.end)
        emulator.start()
        for fault in faults:
            emulator.inject(fault)
        yield emulator


def rig_changes(protocol: str, azimuth: AxisSpec, pitch: AxisSpec, command_delay_ms: float) -> dict[str, Any]:
    """The dotted rig keys that change when a head with this command delay is put behind this protocol."""
    kind = _device(protocol)
    return {"head.command_delay_ms": command_delay_ms + kind.added_delay_ms} | kind.speed_settings(azimuth, pitch)


def _device(protocol: str) -> type[Device]:
    if protocol not in PROTOCOLS:
        raise ValueError(f"no protocol is called {protocol!r}; expected one of {', '.join(PROTOCOLS)}")
    return PROTOCOLS[protocol]


def _port(kind: type[Device], number: int) -> Port:
    try:
        if kind.medium == "serial":
            return SerialPort()
        return UdpPort(number) if kind.medium == "udp" else TcpPort(number, kind.max_clients)
    except OSError as error:
        raise DeviceError(f"cannot serve on port {number}: {error.strerror}") from None
