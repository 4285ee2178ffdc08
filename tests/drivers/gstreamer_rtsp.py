"""GStreamer's RTSP server on loopback, with digest authentication. Runs in Debian's Python, and prints its port."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

ORANGE = "videotestsrc is-live=true pattern=solid-color foreground-color=0xffc8643c"
SOURCE = f"{ORANGE} ! video/x-raw,format=I420,width=160,height=128,framerate=25/1,colorimetry=bt601"
CODECS = {
    "h264": "openh264enc gop-size=5 ! rtph264pay name=pay0 config-interval=-1",
    "mjpeg": "jpegenc ! rtpjpegpay name=pay0",
}

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
token, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "viewer")
auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
auth.add_digest("admin", "hunter2", token)
server.set_auth(auth)
for name, codec in CODECS.items():
    factory, permissions = GstRtspServer.RTSPMediaFactory(), GstRtspServer.RTSPPermissions()
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("viewer", permission, True)
    factory.set_permissions(permissions)
    factory.set_launch(f"( {SOURCE} ! {codec} )")
    server.get_mount_points().add_factory(f"/{name}", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
loop = GLib.MainLoop()
GLib.io_add_watch(sys.stdin, GLib.PRIORITY_DEFAULT, GLib.IO_HUP, lambda *_: loop.quit())
loop.run()
