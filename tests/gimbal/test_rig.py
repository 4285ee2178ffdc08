import pytest
from hypothesis import given
from hypothesis import strategies as st

from gimbal import InputError, Rig
from gimbal.storage import toml_file
from gimbal.storage.files import shipped, shipped_names

PAPER = shipped("rigs", "paper.toml").read_text()
STREAM = '[camera]\ndriver = "stream"\nstream.url = "rtsp://user:secret@127.0.0.1/live"'
ADS = '[head]\ndriver = "ads"\nads.host = "127.0.0.1"\nads.net_id = "127.0.0.1.1.1"'


@pytest.fixture
def load(tmp_path):
    def load_text(text):
        path = tmp_path / "paper.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Rig.load(path)

    return load_text


@pytest.mark.parametrize("name", shipped_names("rigs"))
def test_shipped_rigs_are_simulated(name):
    assert Rig.load(name).simulated


def test_the_papers_optics():
    assert Rig.load("paper").camera.focal_px == pytest.approx(9090.9, abs=0.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fps = 50", "fsp = 50", "camera.fsp: unknown key, did you mean fps?"),
        ("fps = 50", "FPS = 50", "camera.FPS: unknown key, did you mean fps?"),
        ("[head.pitch]", "[head.pich]", "head.pich: unknown key, did you mean pitch?"),
        ("max_speed = 60", "max_speed = -60", "head.azimuth.max_speed: expected greater than 0, found -60"),
        ("latency_ms = 20", "latency_ms = nan", "camera.latency_ms: expected a finite number"),
        ("max_speed = 60", "max_speed = true", "head.azimuth.max_speed: expected a number"),
        ("[-170.0, 170.0]", "[170.0, -170.0]", "head.azimuth: limits must be [lowest, highest]"),
        ("[-170.0, 170.0]", '"endless"', 'head.azimuth.limits: expected [lowest, highest] in degrees, or "continuous"'),
        ("pixel_size_um = 5.5", "pixel_size_um = 5,5", "not valid TOML"),
        ("pixel_size_um = 5.5", "", "camera.pixel_size_um: missing"),
        ("version = 1", "version = 2", "format version 2 is newer"),
        ("home = [0.0, 10.0]", "home = [0.0, 100.0]", "presets.home"),
        ("[head]", ADS, "camera.driver is missing"),
        ("[head]", '[head]\ndriver = "asd"', "no driver is called 'asd'"),
        ("[head]", '[head]\nads.host = "127.0.0.1"', 'no driver = "ads"'),
        ("[head]", ADS + "\nads.hots = 1", "ads.hots: unknown key, did you mean host?"),
    ],
)
def test_a_mistake_is_refused_with_the_file_and_the_key(load, old, new, message):
    with pytest.raises(InputError, match=r"paper\.toml") as refusal:
        load(PAPER.replace(old, new, 1))
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(b"\xef\xbb\xbf" + PAPER.replace("\n", "\r\n").encode()) == Rig.load("paper")
    with pytest.raises(InputError, match="UTF-8"):
        load(PAPER.encode("utf-16"))


def test_keep_outs_are_refused_without_position_reports():
    with pytest.raises(InputError, match="reports its position"):
        Rig.load("ptz").changed({"sim.reports_position": False, "keep_out": [{"azimuth": 0, "pitch": 0, "radius": 5}]})


def test_a_simulated_copy_of_a_real_rig_holds_no_address_or_password(load):
    real = load(PAPER.replace("[camera]", STREAM).replace("[head]", ADS).replace('"rggb"', '"bgr"'))
    assert not real.simulated
    assert real.changed({"camera.fps": 25}).head.settings == real.head.settings
    assert "secret" not in repr(real) + real.model_dump_json()
    copy = real.without_drivers()
    assert (copy.simulated, copy.head.settings, copy.camera.settings) == (True, None, None)


WRONG_KEYS = ['driver = "{}"', 'driver = "stream"\nstream = "{}"', 'mirrored = "{}"', 'roll = ["{}"]', '"{}" = 1']
WRONG_KEYS += [f'driver = "{key.split(".")[0]}"\n{key} = "{{}}"' for key in ("uvc.device", "file.path", "onvif.host")]


@pytest.mark.parametrize("line", WRONG_KEYS)
@pytest.mark.parametrize("url", ["rtsp://me:a; secret@127.0.0.1/", "me:secret@127.0.0.1", "http://127.0.0.1/?p=secret"])
def test_a_url_under_the_wrong_key_is_refused_without_its_password(load, line, url):
    with pytest.raises(InputError) as refusal:
        load(PAPER.replace("[camera]", "[camera]\n" + line.format(url)).replace("[head]", ADS))
    assert "secret" not in str(refusal.value).split("paper.toml")[1]


def test_a_url_given_as_the_rig_is_refused_without_its_password():
    with pytest.raises(InputError, match="--camera") as refusal:
        Rig.load("rtsp://me:secret@127.0.0.1/")
    assert "secret" not in str(refusal.value)


def test_a_password_that_is_not_text_is_not_repeated(load):
    with pytest.raises(InputError, match=r"onvif\.password") as refusal:
        load(PAPER.replace("[camera]", '[camera]\ndriver = "onvif"\nonvif = { host = "127.0.0.1", password = 4711 }'))
    assert "4711" not in str(refusal.value).split("paper.toml")[1]


def test_an_update_keeps_comments_and_a_backup(tmp_path):
    path = tmp_path / "rig.toml"
    path.write_text(PAPER)
    backup = toml_file.update(path, {"camera.latency_ms": 31.5}, Rig)
    assert backup.read_text() == PAPER
    assert path.read_text() == PAPER.replace("latency_ms = 20", "latency_ms = 31.5")
    with pytest.raises(InputError, match="not changed"):
        toml_file.update(path, {"camera.fps": -1}, Rig)
    assert Rig.load(path).camera.fps == 50


@given(st.integers(0, len(PAPER)), st.integers(0, 30), st.text('[]="\n.,-1ex #{}', max_size=8))
def test_any_damage_gives_a_rig_or_a_one_line_error(start, length, inserted):
    try:
        assert toml_file.parse(PAPER[:start] + inserted + PAPER[start + length :], Rig, "rig").camera.fps > 0
    except InputError as error:
        assert str(error).startswith("rig: ")
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("line", "named"),
    [("version =\xa01", "no-break space"), ("name = “pad”", "quotation mark"), ("version = −1", "minus sign")],
)
def test_a_pasted_lookalike_is_named(tmp_path, line, named):
    (path := tmp_path / "rig.toml").write_text(f"# A rig\n{line}\n")
    with pytest.raises(InputError, match=f"line 2.*{named}"):
        Rig.load(path)
