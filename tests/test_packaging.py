import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
SOURCES = [
    path.relative_to(ROOT)
    for top in ("drivers", "gimbal", "gui", "tracker")
    for path in (ROOT / top).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def test_the_wheel_gets_every_package():
    assert {".".join(path.parent.parts) for path in SOURCES} | {"gimbal.data"} == set(SETTINGS["packages"])


def test_the_wheel_gets_every_file_that_is_not_python():
    for path in SOURCES:
        patterns = SETTINGS["package-data"].get(".".join(path.parent.parts), [])
        assert any(path.match(pattern) for pattern in ["*.py", "py.typed", *patterns]), path


def test_calls_that_only_linux_has_are_in_one_package():
    linux = re.compile(
        r"fcntl|memfd|/proc/|AF_UNIX|O_DIRECT|os\.(sched_|posix_|fdatasync|pwrite|getuid)|POLL[A-Z]|BOOTTIME"
    )
    homes = {path.parent for path in SOURCES if path.suffix == ".py" and linux.search((ROOT / path).read_text())}
    assert homes == {Path("gimbal/platform")}
