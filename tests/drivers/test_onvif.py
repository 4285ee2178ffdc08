"""What is particular to ONVIF. The conformance suite has the rest."""

import copy
import logging
from importlib.util import find_spec
from pathlib import Path

import pytest
from lxml import etree

from drivers import CameraSpec, DeviceError
from drivers.cameras.onvif import OnvifCamera
from drivers.emulators import onvif as emulated

LENS = ((0, 5.0), (1, 80.0))
WSDL = Path(find_spec("onvif").origin).parent / "wsdl"


def schemas():
    """The official ones, by namespace."""
    found = {}
    for name in ("devicemgmt", "media", "ptz", "imaging"):
        file = str(WSDL / f"{name}.wsdl")
        part = etree.parse(file).find(".//{http://www.w3.org/2001/XMLSchema}schema")
        found[part.get("targetNamespace")] = etree.XMLSchema(etree.fromstring(etree.tostring(part), base_url=file))
    return found


def overhear(bench, monkeypatch):
    heard, answer = [], bench.emulator.device.answer

    def noting(request, unit):
        heard.append((request, *answer(request, unit)))
        return heard[-1][1:]

    monkeypatch.setattr(bench.emulator.device, "answer", noting)
    return heard


def camera_settings(bench, **changes):
    login = {key: bench.emulator.table[key] for key in ("host", "tcp_port", "user", "password")}
    return OnvifCamera.Settings.model_validate(login | changes)


def test_every_message_in_both_directions_fits_the_official_schema(make_bench, monkeypatch):
    bench = make_bench("onvif", opened=False, lens=LENS)
    heard = overhear(bench, monkeypatch)
    bench.head.open()
    bench.head.drive_lens(0.5, -0.5)
    bench.start_moving()
    bench.run_until(lambda _: bench.motors.lens == (0.5, -0.5), 10, 5)
    bench.head.close()
    camera_settings(bench).stream_url()
    official, names = schemas(), set()
    for message in (message for pair in heard for message in pair):
        assert emulated.PASSWORD.encode() not in message
        (content,) = etree.fromstring(message.partition(b"\r\n\r\n")[2]).findall("{*}Body/*")
        official[etree.QName(content).namespace].assertValid(copy.deepcopy(content))
        names.add(etree.QName(content).localname)
    assert names > {"ContinuousMove", "Stop", "GetStatusResponse", "Move", "GetStreamUriResponse"}


def test_a_slow_move_never_delays_a_stop_and_is_stopped_again_when_it_lands(make_bench, monkeypatch):
    bench, held = make_bench("onvif", reply_ms=5000), []
    bench.start_moving()
    answer = bench.emulator.device.answer
    monkeypatch.setattr(
        bench.emulator.device,
        "answer",
        lambda request, unit: (held.append(request) or []) if b"ContinuousMove" in request else answer(request, unit),
    )
    monkeypatch.setattr(bench.emulator.device, "cycle", lambda *_: None)  # nor does the timeout help
    bench.run_until(lambda _: held, 20, 5)
    bench.head.disable()
    bench.wait_until_still()
    assert len(held) == 1
    answer(held[0], 0)
    bench.head.close()
    bench.wait_until_still()


def test_a_camera_that_takes_only_longer_timeouts_is_refused(make_bench):
    with pytest.raises(DeviceError, match="set run_on_ms to 1000"):
        make_bench("onvif", run_on_ms=500)


@pytest.mark.parametrize(
    ("changes", "words"), [({"password": "hunter2"}, "user or the password"), ({"profile": "sub"}, "only main")]
)
def test_a_wrong_login_or_profile_is_named_and_the_password_is_not(make_bench, caplog, changes, words):
    caplog.set_level(logging.DEBUG)
    bench = make_bench("onvif", opened=False, **changes)
    camera = OnvifCamera(camera_settings(bench, **changes), CameraSpec(width=64, height=64, fps=10))
    for device in (bench.head, camera):
        with pytest.raises(DeviceError, match=words) as caught:
            device.open()
        assert "hunter2" not in str(caught.value) + caplog.text + repr(device._settings)


def test_the_streams_address_stays_on_the_cameras_host(make_bench):
    bench = make_bench("onvif", opened=False)
    bench.emulator.device.stream_url = "rtsp://elsewhere.invalid:8554/main?a=1&b=2"
    assert camera_settings(bench).stream_url() == "rtsp://operator:open-sesame@127.0.0.1:8554/main?a=1&b=2"


def test_a_camera_that_refuses_every_move_is_a_fault(make_bench, monkeypatch):
    bench = make_bench("onvif")
    monkeypatch.setattr(emulated, "SHORTEST_TIMEOUT_S", 99)
    bench.head.enable()
    assert "refuses a request (InvalidArgVal)" in bench.run_until_error(10, 5)[1]
