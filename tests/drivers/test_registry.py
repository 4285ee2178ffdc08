import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from drivers import HeadCommand
from drivers.registry import available, driver_class
from gimbal import Rig
from gimbal.storage.files import shipped

MANUAL = (Path(__file__).parents[2] / "docs" / "hardware.md").read_text()


def fields(model):
    for name, field in model.model_fields.items():
        yield name, field
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from fields(field.annotation)


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in ("heads", "cameras") for name in available(kind)])
def test_every_setting_is_described_and_no_device_is_a_default(kind, name):
    for key, field in fields(driver_class(kind, name).Settings):
        assert field.description
        assert f"`{key}`" in MANUAL
        assert field.examples or not field.is_required() or key in ("azimuth", "pitch")
        assert key not in ("host", "port", "url", "device", "net_id") or field.is_required() or field.default is None


def test_the_manuals_own_driver_works_by_entry_point(tmp_path, monkeypatch):
    section = MANUAL.partition("## A driver of your own")[2]
    (tmp_path / "turntable.py").write_text(re.search(r"```python\n(.*?)```", section, re.S)[1])
    group, entry = re.search(r'\[project\.entry-points\."(.*)"\]\n(.*)', section).groups()
    (info := tmp_path / "turntable-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: turntable\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\n{entry.replace(chr(34), '')}\n")
    monkeypatch.syspath_prepend(tmp_path)

    devices = {
        "head.driver": "turntable",
        "head.turntable.name": "bench",
        "camera.driver": "file",
        "camera.file.path": "a",
    }
    rig = Rig.load(shipped("rigs", "paper.toml")).changed(devices)
    head = driver_class("heads", "turntable")(rig.head.settings, *rig.head.axes)
    head.open()
    assert [head.exchange(HeadCommand(azimuth_speed=10)).azimuth for _ in range(2)] == [0, 0]
    head.enable()
    head.exchange(HeadCommand(azimuth_speed=10))
    assert head.exchange(HeadCommand(azimuth_speed=10)).azimuth > 0
