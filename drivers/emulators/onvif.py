"""An ONVIF PTZ camera's device, media, PTZ and imaging services. It stops when a move's timeout runs out."""

import base64
import hashlib
import math
import re
import time
from datetime import UTC, datetime
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from isodate import parse_duration

from drivers.emulators.device import CodedDevice
from drivers.emulators.ports import LOOPBACK

USER, PASSWORD = "operator", "open-sesame"
SHORTEST_TIMEOUT_S = 1.0
SERVICES = {
    "device_service": "http://www.onvif.org/ver10/device/wsdl",
    "media": "http://www.onvif.org/ver10/media/wsdl",
    "ptz": "http://www.onvif.org/ver20/ptz/wsdl",
    "imaging": "http://www.onvif.org/ver20/imaging/wsdl",
}
_PAN, _TILT = (-180.0, 180.0), (-90.0, 90.0)
_ENVELOPE = (
    '<?xml version="1.0" encoding="UTF-8"?><s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" '
    'xmlns:tt="http://www.onvif.org/ver10/schema" xmlns:ter="http://www.onvif.org/ver10/error">'
    "<s:Body>{}</s:Body></s:Envelope>"
)
_PROFILE = (
    '<Profiles token="main" fixed="true"><tt:Name>main</tt:Name>'
    '<tt:VideoSourceConfiguration token="video"><tt:Name>video</tt:Name><tt:UseCount>1</tt:UseCount>'
    '<tt:SourceToken>sensor</tt:SourceToken><tt:Bounds x="0" y="0" width="1280" height="720"/>'
    '</tt:VideoSourceConfiguration><tt:PTZConfiguration token="head"><tt:Name>head</tt:Name>'
    "<tt:UseCount>1</tt:UseCount><tt:NodeToken>node</tt:NodeToken></tt:PTZConfiguration></Profiles>"
)


class OnvifDevice(CodedDevice):
    driver = "onvif"
    medium = "tcp"
    max_clients = 64
    reply_delay = 0.003
    added_delay_ms = 10.0
    speed_codes = (64, 64)
    needs_position = True
    stream_url = f"rtsp://{LOOPBACK}/stream"
    _expires = math.inf

    def table(self, ports: list[Any]) -> dict[str, Any]:
        self._port = ports[0]
        table = {"host": LOOPBACK, "tcp_port": ports[0], "user": USER, "password": PASSWORD, "tilt_degrees": _TILT}
        return table | self.plant.zoom_settings(1) | self._timeouts(run_on_ms=1000, reply_ms=300, timeout_ms=1000)

    def request_length(self, received: bytes) -> int:
        head, found, body = received.partition(b"\r\n\r\n")
        length = re.search(rb"(?i)content-length: *(\d+)", head)
        size = int(length[1]) if length else 0
        return len(head) + len(found) + size if found and len(body) >= size else 0

    def answer(self, request: bytes, unit: int) -> list[bytes]:
        try:
            envelope = ElementTree.fromstring(request.partition(b"\r\n\r\n")[2])
            (call,) = envelope.findall("{*}Body/*")
            service, _, name = call.tag[1:].partition("}")
            if name != "GetSystemDateAndTime" and not _authorised(envelope):
                return [_fault("NotAuthorized")]
            content = self._carry_out(service, name, call)
        except (ElementTree.ParseError, ValueError, KeyError):
            return [_fault("InvalidArgVal")]
        if content is None:
            return [_fault("ActionNotSupported")]
        return [_http("200 OK", f'<{name}Response xmlns="{service}">{content}</{name}Response>')]

    def cycle(self, now: float, elapsed: float) -> None:
        if now > self._expires:
            self.plant.speeds[:], self.plant.lens[0], self._expires = (0.0, 0.0), 0.0, math.inf

    def _carry_out(self, service: str, name: str, call: ElementTree.Element) -> str | None:
        plant = self.plant
        match name:
            case "GetSystemDateAndTime":
                return _date_and_time()
            case "GetServices":
                return "".join(
                    f"<Service><Namespace>{space}</Namespace><XAddr>http://{LOOPBACK}:{self._port}/onvif/{path}</XAddr>"
                    "<Version><tt:Major>2</tt:Major><tt:Minor>40</tt:Minor></Version></Service>"
                    for path, space in SERVICES.items()
                )
            case "GetProfiles":
                return _PROFILE
            case "GetStreamUri":
                return (
                    f"<MediaUri><tt:Uri>{escape(self.stream_url)}</tt:Uri>"
                    "<tt:InvalidAfterConnect>false</tt:InvalidAfterConnect>"
                    "<tt:InvalidAfterReboot>false</tt:InvalidAfterReboot><tt:Timeout>PT0S</tt:Timeout></MediaUri>"
                )
            case "GetConfigurationOptions":
                limits = f"<tt:Min>PT{SHORTEST_TIMEOUT_S:g}S</tt:Min><tt:Max>PT60S</tt:Max>"
                options = f"<tt:Spaces/><tt:PTZTimeout>{limits}</tt:PTZTimeout>"
                return f"<PTZConfigurationOptions>{options}</PTZConfigurationOptions>"
            case "GetStatus":
                pan, tilt = math.remainder(plant.angle(0), 360) / _PAN[1], plant.angle(1) / _TILT[1]
                place = f'<tt:PanTilt x="{pan:.6f}" y="{tilt:.6f}"/><tt:Zoom x="{plant.zoom_share:.5f}"/>'
                now = f"<tt:UtcTime>{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}</tt:UtcTime>"
                return f"<PTZStatus><tt:Position>{place}</tt:Position>{now}</PTZStatus>"
            case "ContinuousMove":
                self._start_moving(call)
            case "Move":
                plant.lens[1] = float(call.findtext(".//{*}Speed", ""))
            case "Stop" if service == SERVICES["imaging"]:
                plant.lens[1] = 0.0
            case "Stop":
                plant.speeds[:] = plant.speeds if call.findtext("{*}PanTilt") == "false" else (0.0, 0.0)
                plant.lens[0] *= call.findtext("{*}Zoom") == "false"
            case _:
                return None
        return ""

    def _start_moving(self, call: ElementTree.Element) -> None:
        seconds = parse_duration(call.findtext("{*}Timeout", "PT60S")).total_seconds()
        values = {
            (part.tag.partition("}")[2], key): float(value)
            for part in call.findall("{*}Velocity/*")
            for key, value in part.items()
            if key != "space"
        }
        if seconds < SHORTEST_TIMEOUT_S or not all(abs(value) <= 1 for value in values.values()):
            raise ValueError
        for axis, speeds in enumerate(self.speed_tables):
            if (velocity := values.get(("PanTilt", "xy"[axis]))) is not None:
                self.plant.speeds[axis] = math.copysign((0.0, *speeds)[round(abs(velocity) * len(speeds))], velocity)
        self.plant.lens[0] = values.get(("Zoom", "x"), self.plant.lens[0])
        self._expires = time.monotonic() + seconds


def _authorised(envelope: ElementTree.Element) -> bool:
    """WS-UsernameToken: the digest is of the nonce, the time and the password."""
    user, digest, nonce, created = (
        envelope.findtext(f".//{{*}}UsernameToken/{{*}}{name}", "")
        for name in ("Username", "Password", "Nonce", "Created")
    )
    expected = hashlib.sha1(base64.b64decode(nonce) + created.encode() + PASSWORD.encode()).digest()
    return user == USER and base64.b64decode(digest) == expected


def _date_and_time() -> str:
    now = datetime.now(UTC)
    parts = {"Time": ("Hour", "Minute", "Second"), "Date": ("Year", "Month", "Day")}
    utc = "".join(
        f"<tt:{part}>{''.join(f'<tt:{name}>{getattr(now, name.lower())}</tt:{name}>' for name in names)}</tt:{part}>"
        for part, names in parts.items()
    )
    kind = "<tt:DateTimeType>Manual</tt:DateTimeType><tt:DaylightSavings>false</tt:DaylightSavings>"
    return f"<SystemDateAndTime>{kind}<tt:UTCDateTime>{utc}</tt:UTCDateTime></SystemDateAndTime>"


def _fault(code: str) -> bytes:
    codes = f"<s:Code><s:Value>s:Sender</s:Value><s:Subcode><s:Value>ter:{code}</s:Value></s:Subcode></s:Code>"
    reason = f'<s:Reason><s:Text xml:lang="en">{code}</s:Text></s:Reason>'
    return _http("400 Bad Request", f"<s:Fault>{codes}{reason}</s:Fault>")


def _http(status: str, content: str) -> bytes:
    body = _ENVELOPE.format(content).encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/soap+xml; charset=utf-8\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body
