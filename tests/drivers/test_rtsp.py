import itertools
import re
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from drivers import CameraSpec, DeviceError
from drivers.cameras.stream import StreamCamera, StreamSettings

SDP = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
EXTRA = {
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}


class RtspCamera(socketserver.StreamRequestHandler):
    """H.264 at 50 fps, in which each frame's brightness tells its number. Every seventh is never sent."""

    def handle(self):
        with suppress(OSError):
            while request := "".join(itertools.takewhile(str.strip, (line.decode() for line in self.rfile))):
                method, sequence = request.split()[0], re.search(r"CSeq: (\d+)", request)[1]
                self.wfile.write(
                    f"RTSP/1.0 200 OK\r\nCSeq: {sequence}\r\n{EXTRA.get(method, chr(13) + chr(10))}".encode()
                )
                if method == "PLAY":
                    self.play()

    def play(self):
        encoder, sequence = av.CodecContext.create("libx264", "w"), itertools.count()
        encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 48, "yuv420p", Fraction(1, 50)
        encoder.options, encoder.thread_count = {"tune": "zerolatency", "g": "5", "qp": "1"}, 1
        for number in itertools.count():
            time.sleep(0.02)
            if number % 7 == 6:
                continue
            picture = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 10 * (number % 25), np.uint8), format="bgr24")
            picture.pts = number
            units = [unit for packet in encoder.encode(picture) for unit in re.split(b"\0+\0\1", bytes(packet))[1:]]
            for unit in units:
                rtp = (
                    struct.pack(">BBHII", 0x80, 96 | (unit is units[-1]) << 7, next(sequence), number * 1800, 1) + unit
                )
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(rtp)) + rtp)


def test_rtsp_frames_are_numbered_by_the_streams_clock():
    with socketserver.TCPServer(("127.0.0.1", 0), RtspCamera) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        settings = StreamSettings(url=f"rtsp://127.0.0.1:{server.server_address[1]}/live", timeout_ms=20_000)
        with closing(StreamCamera(settings, CameraSpec(width=64, height=48, fps=50))) as camera:
            camera.open()
            frames = [camera.read(20) for _ in range(15)]
    assert frames[-1].index - frames[0].index > 14
    assert len({(round(frame.image.mean() / 10) - frame.index) % 25 for frame in frames[1:]}) == 1
    assert frames[-1].time == pytest.approx(frames[-1].arrival - 0.02, abs=1)


@pytest.fixture(scope="module")
def gstreamer():
    """The address of a server that shares no code with Gimbal or with FFmpeg."""
    command = ["/usr/bin/python3", Path(__file__).with_name("gstreamer_rtsp.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        port = server.stdout.readline().strip()
        assert port, "GStreamer's RTSP server did not start; scripts/setup dev installs it"
        yield f"127.0.0.1:{port}"
        server.kill()


def camera_at(url, transport="tcp"):
    settings = StreamSettings(url=url, rtsp_transport=transport, timeout_ms=20_000)
    return closing(StreamCamera(settings, CameraSpec(width=160, height=128, fps=25)))


@pytest.mark.parametrize(("codec", "transport"), [("h264", "tcp"), ("h264", "udp"), ("mjpeg", "tcp")])
def test_gstreamers_server_is_read_with_a_digest_password(gstreamer, codec, transport):
    with camera_at(f"rtsp://admin:hunter2@{gstreamer}/{codec}", transport) as camera:
        camera.open()
        frames = [camera.read(20) for _ in range(4)]
    assert all(a.index < b.index and a.time < b.time for a, b in itertools.pairwise(frames))
    assert frames[-1].image.mean((0, 1)) == pytest.approx((60, 100, 200), abs=15)


def test_gstreamers_refusal_of_a_password_does_not_repeat_it(gstreamer):
    with camera_at(f"rtsp://admin:s3cret@{gstreamer}/h264") as camera, pytest.raises(DeviceError) as refused:
        camera.open()
    assert "401" in str(refused.value) and "s3cret" not in str(refused.value)
