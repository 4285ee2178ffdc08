import os
import subprocess
import sys

CRASH = """
from gimbal.cli import main
from gimbal.platform import log

log._BYTES = 3000
main.app.command("crash")(lambda: open_camera("rtsp://admin:" + "hunter2@camera/1"))

def open_camera(url):
    raise RuntimeError(url)

main.main()
"""


def test_an_internal_error_is_one_line_and_its_traceback_is_logged_without_passwords(tmp_path):
    for _ in range(3):
        command, environment = [sys.executable, "-c", CRASH, "crash"], os.environ | {"XDG_STATE_HOME": str(tmp_path)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
    newest, *older = sorted(tmp_path.rglob("gimbal.log*"))
    assert (done.returncode, done.stderr.count("\n"), str(newest) in done.stderr) == (70, 1, True)
    assert older
    assert "in open_camera" in newest.read_text()
    assert "hunter2" not in newest.read_text() + done.stderr
