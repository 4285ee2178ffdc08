import subprocess
import sys

PROGRAM = """
import numba
from gimbal.cli.console import announce_compiling

announce_compiling()
for value in (1, 2.0):
    numba.njit(cache=True)(lambda x: x + 1)(value)
"""


def test_compiling_is_announced_once_and_only_when_it_happens(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    runs = [subprocess.run([sys.executable, program], capture_output=True, text=True, check=True) for _ in range(2)]
    assert [run.stderr.count("Compiling") for run in runs] == [1, 0]
