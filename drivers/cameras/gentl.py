"""Opens GenICam cameras. A GenTL producer can be loaded only once in a process, so cameras share it."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harvesters.core import Harvester

from drivers.protocols import DeviceError

_lock = threading.Lock()
_harvesters: dict[Path, Any] = {}
_users: Counter[Path] = Counter()


@contextmanager
def open_camera(producer: Path, serial: str | None) -> Iterator[tuple[Any, str]]:
    """Yields the acquirer, and the serial number of the camera that it reads."""
    producer = producer.expanduser().resolve()
    if not producer.is_file():
        raise DeviceError(f"there is no producer {producer}; install the maker's SDK")
    acquirer = None
    try:
        with _lock:
            _users[producer] += 1
            harvester = _harvester(producer)
            serials = [device.serial_number for device in harvester.device_info_list]
            if not serials:
                raise DeviceError(f"{producer.name} finds no camera; check the cable and the udev rule")
            serial = serials[0] if serial is None and len(serials) == 1 else serial
            if serial not in serials:
                raise DeviceError(f"set serial to one of those found: {', '.join(serials)}")
            acquirer = harvester.create(serials.index(serial))
        yield acquirer, str(serial)
    finally:
        with _lock:
            _users[producer] -= 1
            try:
                if acquirer:
                    acquirer.destroy()
            finally:
                if not _users[producer] and producer in _harvesters:
                    _harvesters.pop(producer).reset()


def _harvester(producer: Path) -> Any:
    if producer not in _harvesters:  # looking for cameras again would close those that are open
        harvester = _harvesters[producer] = Harvester()
        harvester.add_file(str(producer))
        harvester.update()
    return _harvesters[producer]
