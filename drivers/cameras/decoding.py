"""Compressed video to images, for streams."""

from collections.abc import Iterator

import av
import numpy as np

from drivers.specs import MAX_FRAME_SIDE, CameraSpec


def pictures(container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
    """Skips packets that cannot be decoded, which a radio link or a mid-stream start always gives."""
    stream = container.streams.video[0]
    stream.thread_type = "SLICE"  # frame threads would hold back a frame each
    stream.codec_context.options = {"max_pixels": str(MAX_FRAME_SIDE**2)}
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue


def has_video(container: av.container.InputContainer) -> bool:
    return bool(container.streams.video and container.streams.video[0].codec_context)


def to_image(picture: av.VideoFrame, spec: CameraSpec) -> np.ndarray:
    if spec.pixel_format == "bgr":
        return np.ascontiguousarray(picture.to_ndarray(format="bgr24"))
    return picture.to_ndarray(format="gray").copy()  # it may be the decoder's own reference picture
