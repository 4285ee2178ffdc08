import re
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT, SETTINGS = PYPROJECT["project"], PYPROJECT["tool"]["setuptools"]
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


def names(requirements):
    return {re.match(r"[\w-]*", line)[0].lower().replace("_", "-") for line in requirements}


def test_the_constraints_pin_every_dependency_and_a_station_needs_no_torch():
    pinned = names((ROOT / "constraints.txt").read_text().splitlines())
    assert names(PROJECT["dependencies"]) <= pinned - {"torch"}
    assert all(names(extra) <= pinned for extra in PROJECT["optional-dependencies"].values())


WITHOUT_TORCH = """
import importlib, sys
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find_spec(name, *rest)
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError:
        print(name)
from gimbal.cli.main import main
for command in ("train logs --out net", "uav train trajectory"):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as exit:
        assert exit.code == 2
"""


def test_only_training_needs_torch_and_it_says_how_to_get_it(tmp_path):
    modules = [".".join(path.with_suffix("").parts) for path in SOURCES if path.match("[a-z]*.py")]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *modules], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count('pip install -c constraints.txt ".[train]"') == 2
    assert "gimbal.learning.training" in done.stdout
    assert all(re.search(r"\.train|\.sac$|\.pipeline$", name) for name in done.stdout.split()), done.stdout


def test_calls_that_only_linux_has_are_in_one_package():
    linux = re.compile(
        r"fcntl|memfd|/proc/|AF_UNIX|O_DIRECT|os\.(sched_|posix_|fdatasync|pwrite|getuid)|POLL[A-Z]|BOOTTIME"
    )
    homes = {path.parent for path in SOURCES if path.suffix == ".py" and linux.search((ROOT / path).read_text())}
    assert homes == {Path("gimbal/platform")}
