import pytest
from typer.testing import CliRunner

from gimbal.cli.main import app
from gimbal.learning.modelled import fly_modelled
from gimbal.learning.plan import Sweep
from gimbal.learning.sweep import Collection
from gimbal.rig import Rig


@pytest.fixture(scope="session")
def rig():
    small = {"camera.width": 320, "camera.height": 240, "camera.focal_length_mm": 20, "camera.pixel_format": "bgr"}
    return Rig.load("paper").changed(small | {"camera.fps": 25})


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """A short sweep of the paper's law on the paper's rig."""
    folder = tmp_path_factory.mktemp("logs")
    sweep = Sweep(rig=Rig.load("paper"), law="paper", gammas=(0.4, 1.0), speeds=(5,), switching=2, seconds=10)
    Collection(sweep, folder).collect(fly_modelled)
    return folder


@pytest.fixture
def gimbal():
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
