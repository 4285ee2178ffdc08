"""A connection to an ONVIF device, which its head's driver and its camera's share the making of."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

from pydantic import ConfigDict, Field, SecretStr

from drivers.protocols import DeviceError
from drivers.specs import Host, Settings

CONNECT_S = 10.0


class OnvifAddress(Settings):
    model_config = ConfigDict(hide_input_in_errors=True)

    host: Host = Field(description="The camera's IP address or name", examples=["192.0.2.30"])
    tcp_port: int = Field(default=80, ge=1, le=65535, description="HTTP port of its ONVIF service")
    user: str = Field(default="", description="An ONVIF user, which some makers keep apart from the web page's")
    password: SecretStr = Field(default=SecretStr(""), description="That user's password")
    profile: str | None = Field(
        default=None, description="The media profile's name, if not the first", examples=["main"]
    )

    @property
    def shown(self) -> str:
        return f"onvif://{self.host}:{self.tcp_port}"


class Session(NamedTuple):
    device: Any  # the library's ONVIFCamera
    media: Any
    profile: Any


class UnreachableError(DeviceError):
    pass


@asynccontextmanager
async def session(address: OnvifAddress) -> AsyncIterator[Session]:
    """Talks only to the given host, whatever addresses the device names."""
    logging.getLogger().addHandler(_QUIET)  # or the library sends everyone's log to the terminal
    from onvif import ONVIFCamera

    login = address.user, address.password.get_secret_value()
    device = ONVIFCamera(address.host, address.tcp_port, *login, no_cache=True, adjust_time=True, nat_override=True)
    try:
        async with asyncio.timeout(CONNECT_S):
            await device.update_xaddrs()
            media = await device.create_media_service()
            profiles = await media.GetProfiles()
        chosen = [each for each in profiles if address.profile in (None, each.Name, each.token)]
        if not chosen:
            raise DeviceError(f"it has no profile {address.profile!r}, only {', '.join(p.Name for p in profiles)}")
        yield Session(device, media, chosen[0])
    except DeviceError:
        raise
    except Exception as error:
        raise in_words(error) from None
    finally:
        await device.close()


def in_words(error: Exception) -> DeviceError:
    """A library's own text may hold a whole message, so only the device's reason is passed on."""
    from zeep.exceptions import Fault

    if isinstance(error, Fault):
        codes = f"{error.code} {[str(code) for code in error.subcodes or ()]}"
        if "NotAuthorized" in codes or "Authentication" in codes:
            return DeviceError("it refuses the user or the password")
        return DeviceError(f"it refuses a request ({' '.join(str(error.message).split())[:100]})")
    if getattr(error, "status_code", None) == 401:
        return DeviceError("it refuses the user or the password, or does not accept WS-UsernameToken")
    if isinstance(error, TimeoutError):
        return UnreachableError("it does not answer; check the address and the cable")
    if isinstance(error, OSError):
        return UnreachableError("the link was closed or refused; check the address, and that ONVIF is switched on")
    return DeviceError("its answer is not one that an ONVIF camera gives; check tcp_port")


_QUIET = logging.NullHandler()
