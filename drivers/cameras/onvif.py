"""An ONVIF camera's stream, whose address the camera itself is asked for."""

import asyncio
from urllib.parse import quote, urlsplit

from drivers.cameras.live import AbsentError
from drivers.cameras.stream import StreamCamera, StreamOptions
from drivers.onvif_session import CONNECT_S, OnvifAddress, UnreachableError, session
from drivers.protocols import DeviceError

_UNICAST_RTSP = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}


class OnvifCameraSettings(OnvifAddress, StreamOptions):
    def stream_url(self) -> str:
        """On the camera's own host, so that the password goes nowhere else."""
        parts = urlsplit(asyncio.run(self._ask()))
        if parts.scheme not in ("rtsp", "rtsps", "http", "https"):
            raise DeviceError("it names a stream that is neither RTSP nor HTTP")
        login = f"{quote(self.user, '')}:{quote(self.password.get_secret_value(), '')}@" if self.user else ""
        return parts._replace(netloc=login + self.host + (f":{parts.port}" if parts.port else "")).geturl()

    async def _ask(self) -> str:
        async with session(self) as (_, media, profile), asyncio.timeout(CONNECT_S):
            return str((await media.GetStreamUri({"StreamSetup": _UNICAST_RTSP, "ProfileToken": profile.token})).Uri)


class OnvifCamera(StreamCamera):
    Settings = OnvifCameraSettings

    def _url(self) -> str:
        try:
            return super()._url()
        except DeviceError as error:
            kind = AbsentError if isinstance(error, UnreachableError) else DeviceError
            raise kind(f"{self._name}: {error}") from None
