"""A network camera: RTSP, MJPEG over HTTP, and the other streams that FFmpeg reads."""

import errno
import time
from typing import Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, SecretStr, field_validator

from drivers.cameras.live import AbsentError, Capture, Captures, LiveCamera
from drivers.protocols import DeviceError
from drivers.specs import CameraSpec, Settings

_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "srt", "tcp", "udp", "rtp")
_TIMED_FORMATS = {"rtsp", "rtp", "sdp", "mpegts", "flv", "matroska", "mp4", "nut"}  # others' times are made up
_WAKING = 10  # timeouts for which the first connection is waited for
_LOW_DELAY = {"fflags": "nobuffer", "flags": "low_delay", "probesize": "32", "analyzeduration": "0", "max_delay": "0"}


class StreamOptions(Settings):
    model_config = ConfigDict(hide_input_in_errors=True)

    rtsp_transport: Literal["tcp", "udp"] = Field(default="tcp", description="udp loses packets, but never waits")
    timestamps: bool = Field(default=True, description="false to ignore the stream's clock and stamp on arrival")
    timeout_ms: float = Field(default=2000, ge=100, le=60_000, description="Reconnect after this long with no data")

    @property
    def shown(self) -> str:
        raise NotImplementedError

    def stream_url(self) -> str:
        raise NotImplementedError


class StreamSettings(StreamOptions):
    url: SecretStr = Field(
        description="The stream, with user:password@ before the host if it needs them",
        examples=["rtsp://192.0.2.30:554/stream1"],
    )

    def stream_url(self) -> str:
        return self.url.get_secret_value()

    @field_validator("url", mode="before")
    @classmethod
    def _is_a_stream(cls, value: object) -> str:
        """No message repeats any part of the text, since any part may be a password."""
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        scheme, _, rest = text.strip().partition("://") if isinstance(text, str) else ("", "", "")
        if scheme.lower() not in _SCHEMES or not rest:
            raise ValueError(f"expected a URL that starts with one of {', '.join(f'{s}://' for s in _SCHEMES)}")
        url = f"{scheme.lower()}://{rest}"
        try:
            _ = urlsplit(url).port
        except ValueError:
            raise ValueError("not a valid URL; in a password write / as %2F, # as %23 and ? as %3F") from None
        return url

    @property
    def shown(self) -> str:
        """Only the host: some cameras take the password in the path or the query."""
        parts = urlsplit(self.url.get_secret_value())
        ambiguous = "@" in parts.path + parts.query + parts.fragment
        return f"{parts.scheme}://{'…' if ambiguous else parts.netloc.rpartition('@')[2]}"


class StreamCamera(LiveCamera):
    Settings: type[StreamOptions] = StreamSettings
    clock_window = 20.0  # a network can be slow for seconds on end

    def __init__(self, settings: StreamOptions, spec: CameraSpec) -> None:
        # The first picture waits for a key frame, which may be several seconds off.
        super().__init__(spec, f"camera at {settings.shown}", start_s=10 + _WAKING * settings.timeout_ms / 1000)
        self._settings = settings

    def _url(self) -> str:
        return self._settings.stream_url()

    def _captures(self) -> Captures:
        import av

        from drivers.cameras.decoding import has_video, pictures, to_image

        settings = self._settings
        url, timeout = self._url(), settings.timeout_ms / 1000
        connecting = (2 if self._last else _WAKING) * timeout
        options = _LOW_DELAY | {
            "rtsp_transport": settings.rtsp_transport,
            "http_proxy": "none",  # the PC's web proxy must not be handed the camera's password
        }
        try:
            with av.open(url, options=options, metadata_errors="ignore", timeout=(connecting, timeout)) as container:
                if not has_video(container):
                    raise self._error("the stream holds no video")
                timed = settings.timestamps and not _TIMED_FORMATS.isdisjoint(container.format.name.split(","))
                for picture in pictures(container):
                    arrival = time.monotonic()
                    image = to_image(picture, self._spec)
                    yield Capture(image=image, arrival=arrival, device_time=picture.time if timed else None)
        except av.ExitError:
            raise self._error("it does not answer; check the URL and the cable") from None
        except av.ProtocolNotFoundError:
            raise self._error("this build of PyAV lacks that protocol; use the camera's RTSP stream") from None
        except av.FFmpegError as error:  # its own text has the whole URL in it
            kind = AbsentError if error.errno in (errno.ECONNREFUSED, errno.EHOSTUNREACH) else DeviceError
            raise kind(f"{self._name}: {error.strerror}; check the URL, the password and the cable") from None
        raise self._error("the stream ended")
