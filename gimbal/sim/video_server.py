"""Serves simulated cameras over HTTP on loopback: uncompressed frames with their times, in the NUT container."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import av

from drivers import Camera, CameraSpec, DeviceError, Frame
from drivers.emulators.ports import LOOPBACK

_TICK = Fraction(1, 1_000_000)


class VideoChannel:
    """A camera renders only while it is watched. It has one viewer: a new one takes over."""

    def __init__(self, camera: Camera, spec: CameraSpec) -> None:
        self._camera, self._spec = camera, spec
        self._turn = threading.Lock()
        self._viewer: object = None
        self._last: Frame | None = None

    def glimpse(self) -> Frame | None:
        """A recent frame, which is not taken from the viewer."""
        if self._turn.acquire(blocking=False):
            try:
                self._camera.open()
                self._last = self._camera.read(1.0 + self._spec.latency_ms / 1000) or self._last
            finally:
                self._camera.close()
                self._turn.release()
        return self._last

    def stream_to(self, file: Any) -> None:
        self._viewer = file
        with self._turn:
            self._camera.open()
            try:
                with suppress(OSError, av.FFmpegError):
                    self._send_frames(file)
            finally:
                self._camera.close()

    def end(self) -> None:
        self._viewer = None
        with self._turn:
            pass

    def _send_frames(self, file: Any) -> None:
        spec, start = self._spec, None
        layout = "bgr24" if spec.pixel_format == "bgr" else "gray"
        output = _Output(file)
        with av.open(output, "w", format="nut", options={"flush_packets": "1"}, buffer_size=1 << 20) as container:
            stream = container.add_stream("rawvideo", Fraction(spec.fps).limit_denominator(1001))
            stream.width, stream.height, stream.pix_fmt = spec.width, spec.height, layout
            stream.time_base = stream.codec_context.time_base = _TICK
            while self._viewer is file and not output.broken:
                if frame := self._camera.read(0.1):
                    self._last = frame
                    start = frame.time if start is None else start
                    packet = av.Packet(frame.image.tobytes())
                    packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK, True
                    packet.pts = packet.dts = round((frame.time - start) / _TICK)
                    container.mux(packet)


class _Output:
    """PyAV prints an exception that a write raises, and a viewer that leaves is no error."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self.broken = False

    def write(self, data: bytes) -> None:
        try:
            if not self.broken:
                self._file.write(data)
        except OSError:
            self.broken = True


@contextmanager
def serve_video(cameras: dict[str, VideoChannel], port: int = 0) -> Iterator[dict[str, str]]:
    """Yields each camera's URL, by its name."""
    channels = {f"/{name}.nut": channel for name, channel in cameras.items()}

    class Handler(BaseHTTPRequestHandler):
        timeout = 2.0  # a viewer that has hung must not hold the camera
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            if self.path not in channels:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "video/x-nut")
            self.end_headers()
            channels[self.path].stream_to(self.wfile)

        def log_message(self, *_: Any) -> None:
            pass

    try:
        server = ThreadingHTTPServer((LOOPBACK, port), Handler)
    except OSError as error:
        raise DeviceError(f"cannot serve video on port {port}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), name="video server", daemon=True).start()
        try:
            yield {name: f"http://{LOOPBACK}:{server.server_port}/{name}.nut" for name in cameras}
        finally:
            server.shutdown()
            for channel in channels.values():
                channel.end()
