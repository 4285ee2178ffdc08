"""Opens GenICam cameras. Some GenTL producers crash when they are loaded again, so each stays until the exit."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from harvesters.core import DeviceInfo, Harvester

from drivers.protocols import DeviceError

_lock = threading.Lock()


@contextmanager
def open_camera(producer: Path, serial: str | None) -> Iterator[tuple[Any, str]]:
    """Yields the acquirer, and the serial number of the camera that it reads."""
    producer = producer.expanduser().resolve()
    if not producer.is_file():
        raise DeviceError(f"there is no producer {producer}; install the maker's SDK")
    with _lock:
        harvester = _harvester(producer)
        serials = _serials(harvester)
        if not serials:
            raise DeviceError(f"{producer.name} finds no camera; check the cable and the udev rule")
        serial = serials[0] if serial is None and len(serials) == 1 else serial
        if serial not in serials:
            raise DeviceError(f"set serial to one of those found: {', '.join(serials)}")
        acquirer = harvester.create(serials.index(serial))
    try:
        yield acquirer, str(serial)
    finally:
        with _lock:
            acquirer.destroy()


@cache
def _harvester(producer: Path) -> Any:
    harvester = Harvester()
    harvester.add_file(str(producer))
    harvester.update()
    atexit.register(harvester.reset)
    return harvester


def _serials(harvester: Any) -> list[str]:
    """Looks for cameras again. `Harvester.update` would reload the producer, and close those that are open."""
    found = []
    for interface in harvester._ifaces:
        interface.module.update_device_info_list(harvester.timeout_for_update)
        found += [DeviceInfo(module=device, parent=interface) for device in interface.module.device_info_list]
    harvester.device_info_list[:] = found
    return [device.serial_number for device in found]
