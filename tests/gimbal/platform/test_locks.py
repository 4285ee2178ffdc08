import subprocess
import sys

import pytest

from drivers import DeviceError
from drivers.heads.ptu import PtuSettings
from gimbal.platform.locks import head_lock

HOLD = "import sys\nfrom gimbal.platform.locks import head_lock\n"
HOLD += "with head_lock(sys.argv[1]):\n print(flush=True)\n input()"


def test_the_lock_names_its_holder_and_dies_with_it(tmp_path):
    address = str(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", HOLD, address], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(DeviceError, match=f"in use by .*process {holder.pid}"), head_lock(address):
            pass
        with head_lock(address + "/another"):
            holder.kill()
    with head_lock(address), pytest.raises(DeviceError, match="in use"), head_lock(address):
        pass


def test_two_names_of_one_serial_port_are_one_address(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyUSB0")
    assert PtuSettings(port=str(tmp_path / "by-id")).address == PtuSettings(port=str(tmp_path / "ttyUSB0")).address
