"""Sets up a GenICam camera through its node map, under standard names and Point Grey's older ones."""

from typing import Any

from drivers.protocols import DeviceError, PixelFormat
from drivers.specs import CameraSpec

_READ_ONLY, _READ_WRITE = 3, 4  # GenApi's access modes
FORMATS: dict[PixelFormat, tuple[str, ...]] = {
    "mono": ("Mono8",),
    "rggb": ("BayerRG8",),
    "grbg": ("BayerGR8",),
    "gbrg": ("BayerGB8",),
    "bggr": ("BayerBG8",),
    "bgr": ("BGR8", "BGR8Packed", "RGB8", "RGB8Packed", "BGRa8", "RGBa8"),
}


class Features:
    def __init__(self, node_map: Any) -> None:
        self._map = node_map

    def find(self, *names: str, to_write: bool = True) -> Any:
        """The first of these that the camera has and allows, or None."""
        modes = (_READ_WRITE,) if to_write else (_READ_WRITE, _READ_ONLY)
        nodes = (getattr(self._map, name, None) for name in names)
        return next((node for node in nodes if node is not None and node.node.get_access_mode() in modes), None)

    def offer(self, value: object, *names: str) -> None:
        """Sets a feature that not every camera has."""
        node = self.find(*names)
        if node is not None and (not isinstance(value, str) or value in node.symbolics):
            node.value = value

    def configure(self, spec: CameraSpec, extra: dict[str, Any]) -> None:
        self.offer("Continuous", "AcquisitionMode")
        self.offer("Off", "TriggerMode")
        for name, value in extra.items():  # early, since binning and flipping change the sizes and formats on offer
            self._set(name, value)
        self._set_format(spec.pixel_format)
        self._centre("Width", "OffsetX", spec.width)
        self._centre("Height", "OffsetY", spec.height)

    def set_frame_rate(self, fps: float) -> None:
        self.offer("Off", "AcquisitionFrameRateAuto")
        self.offer(True, "AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled")
        if (rate := self.find("AcquisitionFrameRate", "AcquisitionFrameRateAbs")) is not None:
            if not 0.99 * rate.min <= fps <= 1.01 * rate.max:
                raise DeviceError(f"at this size and exposure it runs at {rate.min:.4g} to {rate.max:.4g} fps")
            _set_within(rate, fps)

    @property
    def exposure(self) -> Any:
        return self.find("ExposureTime", "ExposureTimeAbs", to_write=False)

    @property
    def gain(self) -> Any:
        return self.find("Gain", to_write=False)

    def expose(self, exposure_ms: float | None, gain_db: float | None) -> None:
        if exposure_ms is not None and self.exposure is not None:
            self.offer("Off", "ExposureAuto")
            self.offer("Timed", "ExposureMode")
            _set_within(self.exposure, exposure_ms * 1000)
        if gain_db is not None and self.gain is not None:
            self.offer("Off", "GainAuto")
            _set_within(self.gain, gain_db)

    def _set(self, name: str, value: object) -> None:
        if (node := self.find(name)) is None:
            raise DeviceError(f"it has no feature {name} that can be set")
        try:
            node.value = value
        except (TypeError, ValueError):
            raise DeviceError(f"{value!r} is the wrong kind of value for {name}") from None

    def _set_format(self, wanted: PixelFormat) -> None:
        offered = self._map.PixelFormat.symbolics
        name = next((name for name in FORMATS[wanted] if name in offered), None)
        if name is None:
            usable = [ours for ours, names in FORMATS.items() if set(names) & set(offered)]
            raise DeviceError(f"it cannot give {wanted}; set pixel_format to one of {', '.join(usable)}")
        if self._map.PixelFormat.value != name:
            self._set("PixelFormat", name)

    def _centre(self, size_name: str, offset_name: str, pixels: int) -> None:
        """The middle of the image must stay on the lens's axis."""
        self.offer(0, offset_name)
        size = getattr(self._map, size_name)
        if size.value != pixels:
            if not size.min <= pixels <= size.max or (pixels - size.min) % size.inc:
                raise DeviceError(f"its {size_name.lower()} can be {size.min} to {size.max}, in steps of {size.inc}")
            self._set(size_name, pixels)
        if (offset := self.find(offset_name)) is not None:
            step = offset.inc * (1 + offset.inc % 2)  # even, which keeps a mosaic's colours in place
            offset.value = offset.max // 2 // step * step


def _set_within(node: Any, value: float) -> None:
    node.value = type(node.value)(min(max(value, node.min), node.max))
