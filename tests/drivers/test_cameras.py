import queue
import socket
import threading
import time
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from drivers import CameraSpec, DeviceError
from drivers.cameras import live
from drivers.cameras.genicam import GenicamCamera, _image
from drivers.cameras.genicam_features import Features
from drivers.cameras.live import Capture, LiveCamera
from drivers.cameras.stream import StreamSettings
from drivers.registry import driver_class

SPEC = CameraSpec(width=160, height=120, fps=50, latency_ms=30)
WAIT = 20
PRODUCER = files("genicam") / "viky.cti"


def opened(name, spec=SPEC, **settings):
    driver = driver_class("cameras", name)
    camera = driver(driver.Settings(**settings), spec)
    camera.open()
    return closing(camera)


def picture(level):
    return np.full((120, 160, 3), (level, 100, 200), np.uint8)


def encode(target, container_format, count=10):
    with av.open(target, "w", format=container_format) as container:
        stream = container.add_stream("libx264", 50, {"tune": "zerolatency", "g": "5"})
        stream.width, stream.height = 160, 120
        for number in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(number % 10 * 20), format="bgr24")))
            yield


class ScriptedCamera(LiveCamera):
    def __init__(self):
        super().__init__(SPEC, "scripted", WAIT)
        self.script = queue.Queue()

    def give(self, *items):
        for item in items:
            self.script.put(item if isinstance(item, Exception) else Capture(image=picture(0), **item))
        self.script.join() if self._thread else None

    def _captures(self):
        while True:
            try:
                item = self.script.get(timeout=0.01)
            except queue.Empty:
                yield None
                continue
            try:
                if isinstance(item, Exception):
                    raise item
                yield item
            finally:
                self.script.task_done()


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(live, "RETRY_S", 0.01)


def test_only_the_newest_frame_is_read_and_drops_and_reconnections_are_counted():
    with closing(ScriptedCamera()) as camera:
        camera.give({"arrival": 10.0, "device_time": 0.0, "exposure": 0.002})
        camera.open()
        assert camera.read(WAIT).time == pytest.approx(10 - 0.03)
        camera.give({"arrival": 10.027, "device_time": 0.02}, {"arrival": 10.089, "device_time": 0.08})
        frame = camera.read(0)
        assert (frame.index, frame.time, frame.arrival) == pytest.approx((4, 10.05, 10.089))
        assert camera.read(0) is None

        camera.give(DeviceError("unplugged"), KeyError(), {"arrival": 11.089, "number": 65535, "exposure": 0.012})
        frame = camera.read(0)
        assert (frame.index, frame.time) == pytest.approx((54, 11.089 - 0.035))
        camera.give({"arrival": 11.1, "number": 1}, {"arrival": 11.2, "number": 4})
        assert camera.read(0).index == 58


def test_a_backlog_is_never_passed_off_as_fresh():
    with closing(ScriptedCamera()) as camera:
        camera.give({"arrival": 10.0, "device_time": 0.0})
        camera.open()
        camera.read(WAIT)
        camera.give({"arrival": 11.5, "device_time": 0.02})
        assert camera.read(0) is None


def test_a_file_plays_in_time_and_loops_if_asked(tmp_path):
    list(encode(str(tmp_path / "clip.mp4"), "mp4"))
    with opened("file", path=tmp_path / "clip.mp4") as camera:
        frames = [camera.read(WAIT)]
        while frames[-1].index < 9:
            frames.append(camera.read(WAIT))
        assert camera.read(0.1) is None
        with pytest.raises(DeviceError, match="cannot be set"):
            camera.adjust(2, None)
    assert frames[-1].time - frames[0].time >= (9 - frames[0].index) * 0.02 - 1e-6
    for frame in frames:
        assert frame.image.mean((0, 1)) == pytest.approx((20 * frame.index, 100, 200), abs=6)
    with opened(
        "file", SPEC.model_copy(update={"pixel_format": "mono"}), path=tmp_path / "clip.mp4", loop=True
    ) as camera:
        while (frame := camera.read(WAIT)).index < 12:
            assert frame.image.shape == (120, 160)


def test_unusable_files_and_settings_are_named(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    list(encode(str(tmp_path / "clip.mp4"), "mp4"))
    for name, spec, words in (
        ("absent.mp4", SPEC, "no such file"),
        ("text.mp4", SPEC, "not a video"),
        ("clip.mp4", SPEC.model_copy(update={"gain_db": 3}), "take exposure_ms or gain_db out"),
    ):
        with pytest.raises(DeviceError, match=words):
            opened("file", spec, path=tmp_path / name)


class NetworkCamera(BaseHTTPRequestHandler):
    """Hangs up after a second, and wants a password."""

    def do_GET(self):
        if self.headers["Authorization"] != "Basic YWRtaW46aHVudGVyMg==":
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        self.server.connections += 1
        time.sleep(1.5 * (self.path == "/slow"))
        self.send_response(200)
        if self.path == "/mjpeg":
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for chunk in self.jpegs() if self.path == "/mjpeg" else self.transport_stream():
            try:
                self.wfile.write(chunk)
            except OSError:
                return
            time.sleep(0.02)

    def jpegs(self):
        jpeg = cv2.imencode(".jpg", picture(60))[1].tobytes()
        return [b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)] * 20

    def transport_stream(self):
        chunks = []
        list(encode(SimpleNamespace(write=lambda data: chunks.append(bytes(data))), "mpegts", 20))
        whole = b"".join(chunks)
        return [whole[start : start + 564] for start in range(0, len(whole), 564)]

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), NetworkCamera) as server:
        server.connections = 0
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("path", ["mjpeg", "h264"])
def test_a_stream_is_read_and_reconnects(server, path):
    with opened("stream", url=f"HTTP://admin:hunter2@127.0.0.1:{server.server_port}/{path}") as camera:
        first = camera.read(WAIT)
        while server.connections < 2:
            camera.read(0.01)
        camera.read(0)
        later = camera.read(WAIT)
    assert later.image.mean((0, 1))[1:] == pytest.approx((100, 200), abs=6)
    assert later.index > first.index
    assert first.time < later.time <= later.arrival - 0.03 + 1e-6


def test_a_stream_that_is_slow_to_start_is_waited_for(server):
    with opened("stream", url=f"http://admin:hunter2@127.0.0.1:{server.server_port}/slow", timeout_ms=500) as camera:
        assert camera.read(WAIT)


def test_a_stream_that_is_not_yet_listening_is_waited_for():
    with ThreadingHTTPServer(("127.0.0.1", 0), NetworkCamera, bind_and_activate=False) as server:
        server.connections = 0
        server.server_bind()
        threading.Timer(0.7, lambda: server.server_activate() or server.serve_forever(0.01)).start()
        with opened("stream", url=f"http://admin:hunter2@127.0.0.1:{server.server_port}/mjpeg") as camera:
            assert camera.read(WAIT)
        server.shutdown()


def test_passwords_never_appear(server, capfd):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        texts, host = [], f"127.0.0.1:{server.server_port}"
        for url in (
            f"http://admin:s3cret@{host}/mjpeg",
            f"http://{host}/user=admin_password=s3cret?pwd=s3cret",
            f"rtsp://admin:s3cret@127.0.0.1:{deaf.getsockname()[1]}/",
        ):
            with pytest.raises(DeviceError, match=r"camera at \w+://127.0.0.1:\d+: ") as caught:
                opened("stream", url=url, timeout_ms=100)
            texts += [*traceback.format_exception(caught.type, caught.value, None), repr(StreamSettings(url=url))]
    for url in ("admin:s3cret@camera", "rtsp://admin:s3cret/x@camera", "file://s3cret", ["s3cret"]):
        with pytest.raises(ValidationError) as refused:
            StreamSettings(url=url)
        texts.append(str(refused.value))
    texts.append(StreamSettings(url="rtsp://s3cret:12/s3cret@camera").shown)
    assert "s3cret" not in "".join((*texts, *capfd.readouterr()))


def test_a_protocol_that_pyav_was_built_without_is_named():
    with pytest.raises(DeviceError, match="lacks that protocol"):
        opened("stream", url="srt://127.0.0.1:9")


class FakeVideoCapture:
    def __init__(self, *_):
        self.properties = {cv2.CAP_PROP_EXPOSURE: 150, cv2.CAP_PROP_ZOOM: 200}
        self.set, self.plugged = self.properties.__setitem__, True
        self.made.append(self)

    def get(self, key):
        return time.monotonic() * 1000 if key == cv2.CAP_PROP_POS_MSEC else self.properties.get(key, -1)

    def grab(self):
        time.sleep(0.005)
        return self.plugged

    def retrieve(self):
        return True, picture(0)

    def isOpened(self):
        return True

    def release(self):
        pass


def test_a_usb_camera_is_set_up_again_after_replugging(monkeypatch, tmp_path):
    monkeypatch.setattr(cv2, "VideoCapture", FakeVideoCapture)
    monkeypatch.setattr(FakeVideoCapture, "made", made := [], raising=False)
    with pytest.raises(DeviceError, match="plugged in"):
        opened("uvc", device=tmp_path / "absent")
    with opened("uvc", device=tmp_path, zoom_table=[[100, 5], [300, 20]]) as camera:
        assert camera.read(WAIT).focal_length_mm == pytest.approx(10)
        with pytest.raises(DeviceError, match="gain_steps_per_db"):
            camera.adjust(None, 6)
        camera.adjust(2.5, None)
        made[0].plugged = False
        while len(made) < 2 or made[1].properties[cv2.CAP_PROP_EXPOSURE] != 25:
            camera.read(WAIT)
        assert camera.read(WAIT).exposure == pytest.approx(0.0025)
    assert (made[1].properties[cv2.CAP_PROP_FRAME_WIDTH], made[1].properties[cv2.CAP_PROP_AUTO_EXPOSURE]) == (160, 1)


def test_two_genicam_cameras_on_the_simulated_producer():
    mono = SPEC.model_copy(update={"pixel_format": "mono"})
    lens = {"features": {"BouncingBallSize": 35}, "focal_length_feature": "BouncingBallSize"}
    with (
        opened("genicam", producer=PRODUCER, serial=0) as red,
        opened("genicam", mono, producer=PRODUCER, serial="2", **lens) as grey,
    ):
        first, second = red.read(WAIT), red.read(WAIT)
        assert second.index > first.index
        assert second.image.min((0, 1)).tolist() == [0, 0, 255]  # a red ball on white
        frame = grey.read(WAIT)
        assert (frame.image.shape, frame.focal_length_mm) == ((120, 160), 35)
        with pytest.raises(DeviceError, match="no ExposureTime"):
            grey.adjust(1, None)


def test_a_producer_is_loaded_once_however_often_a_camera_is_tried(monkeypatch):
    with opened("genicam", producer=PRODUCER, serial=0) as first:
        monkeypatch.setattr("harvesters.core.Harvester._release_gentl_producers", lambda _: pytest.fail("unloaded"))
        for _ in range(2):
            with opened("genicam", producer=PRODUCER, serial=1) as second:
                assert second.read(WAIT) and first.read(WAIT)
    with opened("genicam", producer=PRODUCER, serial=0) as first:
        assert first.read(WAIT)


@pytest.mark.parametrize(
    ("spec", "settings", "words"),
    [
        ({}, {"serial": None}, "found: 0, 1, 2"),
        ({"pixel_format": "rggb"}, {}, "one of mono, bgr"),
        ({"width": 2048}, {}, "width can be 100 to 800"),
        ({}, {"features": {"BouncingBallSize": 400}}, r"Max = 40\.$"),
        ({}, {"producer": "absent.cti"}, "no producer"),
    ],
)
def test_what_a_genicam_camera_cannot_do_is_named(spec, settings, words):
    with pytest.raises(DeviceError, match=words):
        opened("genicam", SPEC.model_copy(update=spec), **{"producer": PRODUCER, "serial": 0} | settings)


GRASSHOPPER = {
    "PixelFormat": ("Mono8", "BayerRG8"),
    "AcquisitionFrameRateAuto": ("Continuous", "Off"),
    "ExposureAuto": ("Continuous", "Off"),
    "GainAuto": ("Continuous", "Off"),
    "Width": (2048, 32, 2048),
    "Height": (2048, 2, 2048),
    "OffsetX": (0, 0, 1888),
    "OffsetY": (0, 0, 1926),
    "AcquisitionFrameRateEnabled": (False, False, True),
    "AcquisitionFrameRate": (90.0, 1, 90),
    "ExposureTime": (5000.0, 16, 11000),
    "Gain": (0.0, 0, 9.8),
}


def grasshoppers_nodes():
    """The simulated producer has no mosaic, exposure or gain, so these stand in."""
    writable = SimpleNamespace(get_access_mode=lambda: 4)
    return {
        name: SimpleNamespace(node=writable, value=values[0], symbolics=values, min=values[1], max=values[-1], inc=2)
        for name, values in GRASSHOPPER.items()
    }


def test_a_long_exposure_is_not_cut_short_by_the_frame_rate_that_the_camera_had():
    nodes = grasshoppers_nodes()

    class Exposure(SimpleNamespace):
        max = property(lambda _: 1e6 / nodes["AcquisitionFrameRate"].value)

    nodes["ExposureTime"] = Exposure(node=nodes["Gain"].node, value=5000.0, min=16)
    device = SimpleNamespace(node_map=SimpleNamespace(**nodes))
    acquirer = SimpleNamespace(remote_device=device, data_streams=[device], start=bool, try_fetch=lambda timeout: None)
    spec = SPEC.model_copy(update={"pixel_format": "rggb", "exposure_ms": 15})
    next(GenicamCamera(GenicamCamera.Settings(producer="unused"), spec)._frames(acquirer))
    assert (nodes["AcquisitionFrameRate"].value, nodes["ExposureTime"].value) == (50, 15_000)


def test_a_grasshoppers_features_and_mosaic():
    nodes = grasshoppers_nodes()
    features = Features(SimpleNamespace(**nodes))
    features.configure(SPEC.model_copy(update={"pixel_format": "rggb"}), {})
    features.expose(2, 24)
    features.set_frame_rate(50)
    expected = ["BayerRG8", "Off", "Off", "Off", 160, 120, 944, 962, True, 50, 2000, 9.8]
    assert [node.value for node in nodes.values()] == expected
    with pytest.raises(DeviceError, match="1 to 90 fps"):
        features.set_frame_rate(120)

    padded = np.arange(12, dtype=np.uint8)
    image = _image(SimpleNamespace(data=padded, data_format="BayerRG8", width=4, height=2))
    assert image.tolist() == [[0, 1, 2, 3], [6, 7, 8, 9]]
    assert not np.shares_memory(image, padded)
