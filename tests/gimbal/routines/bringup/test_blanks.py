import pytest

from gimbal import InputError, Rig
from gimbal.routines.bringup.blanks import Devices, blanks, write_rig

DEVICES = Devices("visca", "onvif", "mavlink")
TYPED = {
    "head.visca.host": " 127.0.0.1 ",
    "head.visca.port": "",
    "head.visca.degrees_per_count": "0.075",
    "head.visca.acknowledges": "False",
    "camera.onvif.host": "127.0.0.1",
    "camera.onvif.password": "01234",
    "cue.mavlink.vehicle": "7",
    "camera.fps": "50",
}


def test_what_is_typed_reaches_the_rig_and_never_replaces_a_file(tmp_path):
    assert blanks(DEVICES)["head.visca.port"].usual
    write_rig(file := tmp_path / "new" / "rig.toml", DEVICES, TYPED)
    rig = Rig.load(file)
    assert (rig.head.settings.port, rig.head.settings.acknowledges, rig.cue.settings.vehicle) == (None, False, 7)
    assert (rig.camera.settings.password.get_secret_value(), rig.camera.fps) == ("01234", 50)
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="exists already"):
        write_rig(file, Devices(), {})


@pytest.mark.parametrize(("key", "text"), [("camera.fps", "29,97"), ("camera.onvif.host", ""), ("camera.width", "x")])
def test_a_slip_names_its_field_and_writes_nothing(tmp_path, key, text):
    with pytest.raises(InputError, match=key.rpartition(".")[2]):
        write_rig(tmp_path / "rig.toml", DEVICES, TYPED | {key: text})
    assert not list(tmp_path.iterdir())
