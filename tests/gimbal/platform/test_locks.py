import os
import subprocess
import sys

import pytest

from drivers import DeviceError
from drivers.heads.ptu import PtuSettings
from gimbal.platform.locks import holding

HOLD = "import sys\nfrom gimbal.platform.locks import holding\n"
HOLD += "with holding('it', sys.argv[1]):\n print(flush=True)\n input()"


def test_the_lock_names_its_holder_and_dies_with_it(tmp_path):
    address = str(tmp_path)
    with subprocess.Popen(
        [sys.executable, "-c", HOLD, address], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(DeviceError, match=f"in use by .*process {holder.pid}"), holding("it", address):
            pass
        with holding("it", address + "/another"):
            holder.kill()
    with holding("it", address), pytest.raises(DeviceError, match="in use"), holding("it", address):
        pass


def test_two_names_of_one_serial_port_are_one_address(tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyUSB0")
    assert PtuSettings(port=str(tmp_path / "by-id")).address == PtuSettings(port=str(tmp_path / "ttyUSB0")).address


@pytest.mark.parametrize("other", ["modbus://localhost:{}", "modbus://127.0.0.2:{0}+modbus://127.0.0.1:{0}"])
def test_a_name_and_its_number_are_one_device_and_so_is_a_shared_drive(other):
    port = os.getpid()
    with holding("it", f"modbus://127.0.0.1:{port}"), pytest.raises(DeviceError), holding("it", other.format(port)):
        pass
