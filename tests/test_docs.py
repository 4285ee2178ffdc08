"""Runs the manual. Python and sh blocks are executed; bash blocks are slow or need hardware, and are parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

import gui.main
from gimbal import Rig
from gimbal.cli import main, run
from gimbal.storage.files import shipped

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
APPS = {"gimbal": main.app, "gimbal-run": run.app, "gimbal-gui": gui.main.app}


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(*languages):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, *languages)], ids=lambda page: page.name)


def execute(command, folder):
    shutil.copy(shipped("rigs", "demo.toml"), folder / "rig.toml")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pages_with("python")
def test_python_examples_run(page, tmp_path):
    execute([sys.executable, "-c", "\n".join(blocks(page, "python"))], tmp_path)


@pages_with("sh")
def test_shell_examples_run(page, tmp_path):
    execute(["bash", "-euc", "\n".join(blocks(page, "sh"))], tmp_path)


@pages_with("bash")
def test_other_commands_and_their_options_exist(page):
    for line in "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines():
        words = [word.removeprefix(".venv/bin/") for word in shlex.split(line, comments=True)]
        assert all((ROOT / word).exists() for word in words if word.startswith(("tools/", "scripts/", "tests/")))
        if words and words[0] in APPS:
            command, rest = typer.main.get_command(APPS[words[0]]), words[1:]
            while hasattr(command, "commands"):
                command = command.commands[rest.pop(0)]
            known = {"--help"} | {name for option in command.params for name in option.opts + option.secondary_opts}
            assert {word.split("=")[0] for word in rest if word.startswith("--")} <= known, line


@pages_with("toml")
def test_toml_examples_parse(page):
    assert all(tomllib.loads(block) for block in blocks(page, "toml"))


def test_the_rig_files_examples_make_one_rig_and_every_key_is_documented(tmp_path):
    page = ROOT / "docs" / "rig-file.md"
    (path := tmp_path / "rig.toml").write_text("\n".join(blocks(page, "toml")))
    rig = Rig.load(path)
    tables = [rig, rig.camera, rig.head, rig.head.pitch, rig.recording, rig.recording_camera.trigger, *rig.keep_out]
    assert not [key for table in tables for key in table.model_dump() if key not in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]
