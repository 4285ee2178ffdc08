"""The steps that are done by pointing in the picture: aligning, presets, keep-outs and the boresight."""

import re
from dataclasses import astuple
from functools import partial

from gimbal.rig import Rig
from gimbal.station import requests as r
from gui.guide.step import Guide, Step, field, note
from gui.place_field import parse_place
from gui.widgets import Chooser, Number, button, heading, label, row

_BEARING = re.compile(r"\s*(\d+(?:\.\d+)?)\s*°?[\s,;]+([-+]?\d+(?:\.\d+)?)\s*°?\s*")
_PLACE = "three numbers with decimal points: latitude, longitude and metres above the sea"


class AlignStep(Step):
    title = "Align"
    advice = "Jog to three landmarks or more, well apart. For each, say where it is, press the button and click on it."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self._landmarks: list[tuple[r.Spot, tuple[float, ...]]] = []
        self.site = field("Latitude, longitude, height", "Degrees north and east, and metres above the sea")
        self.where = field("Bearing, elevation; or a place", "Degrees from true north and level, or as for the camera")
        self.add, self.drop = button("Click on it", self._add), button("Drop the last", self._drop)
        self._listed, self.save = note(), button("Align", self._save, role="primary")
        buttons = row(self.add, self.drop, spacing=4)
        self.lay_out(heading("CAMERA"), self.site, heading("LANDMARK"), self.where, buttons, self._listed, self.save)

    def take_rig(self, rig: Rig) -> None:
        self._landmarks.clear()  # the head's angles may now mean something else
        self._list()
        if (site := rig.alignment) and site.height is not None:
            self.site.setText(f"{site.latitude:.7f}, {site.longitude:.7f}, {site.height:g}")

    def _add(self) -> None:
        place, angles = parse_place(self.where.text()), _BEARING.fullmatch(self.where.text())
        where = astuple(place) if place else tuple(map(float, angles.groups())) if angles else ()
        if where and (abs(where[0]) <= 90 if place else where[0] <= 360 and abs(where[1]) <= 90):
            self.guide.point(partial(self._keep, where))
        else:
            self.guide.say(f"A landmark is a bearing and an elevation, such as 78.8, 1.1; or {_PLACE}.")

    def _keep(self, where: tuple[float, ...], spot: r.Spot) -> None:
        self._landmarks.append((spot, where))
        self.where.clear()
        self._list()

    def _drop(self) -> None:
        del self._landmarks[-1:]
        self._list()

    def _list(self) -> None:
        lines = (", ".join(f"{value:.9g}" for value in where) for _, where in self._landmarks)
        self._listed.setText("\n".join(f"Landmark {number}: {line}" for number, line in enumerate(lines, 1)))

    def _save(self) -> None:
        if site := parse_place(self.site.text()):
            self.guide.run("teach", what="landmarks", site=astuple(site), landmarks=list(self._landmarks))
        else:
            self.guide.say(f"The camera's place is {_PLACE}.")


class PlacesStep(Step):
    title = "Presets, keep-outs"
    advice = "A preset is where the head points now; H goes to the one called home. A keep-out is a cone round a click."

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.name, self.radius = field("Its name"), Number(0.1, 89, 5, suffix="°")
        self.preset, self.keep_out = button("Preset here", self._preset), button("Keep-out at a click", self._keep_out)
        self.known, self.remove = Chooser(), button("Remove", self._remove)
        cone, known = row(self.keep_out, label("Radius"), self.radius, spacing=4), row(self.known, self.remove)
        cone.setStretchFactor(self.radius, 1)
        known.setStretchFactor(self.known, 1)
        self.lay_out(self.name, self.preset, cone, known)

    def take_rig(self, rig: Rig) -> None:
        self.known.clear()
        for name in rig.presets:
            self.known.addItem(f"Preset {name}", {"preset": name})
        for number, cone in enumerate(rig.keep_out):
            self.known.addItem(f"Keep-out {cone.name}", {"keep_out": number})
        self.remove.setEnabled(self.known.count() > 0)

    def _preset(self) -> None:
        if not (name := self.name.text().strip()):
            self.guide.say("Give the preset a name.")
        elif angles := self.head():
            self.guide.run("teach", what="preset", name=name, angles=angles)

    def _keep_out(self) -> None:
        cone = {"name": self.name.text().strip() or "keep-out", "radius": self.radius.value()}
        self.guide.point(lambda spot: self.guide.run("teach", what="keep-out", spot=spot, **cone))

    def _remove(self) -> None:
        self.guide.run("teach", what="forget", **self.known.currentData())


class BoresightStep(Step):
    title = "Recording camera"
    advice = (
        "If the head carries a second camera, jog until something far is in the middle of that camera's picture. "
        "Give its field, press the button, and click on the same thing here."
    )

    def __init__(self, guide: Guide) -> None:
        super().__init__(guide)
        self.sides = [Number(0.01, 170, side, decimals=2, suffix="°") for side in (4.0, 2.5)]
        self.add = button("Click on it", lambda: guide.point(self._save), role="primary")
        sides = row(label("Wide"), self.sides[0], label("High"), self.sides[1])
        for side in self.sides:
            sides.setStretchFactor(side, 1)
        self.lay_out(sides, self.add)

    def take_rig(self, rig: Rig) -> None:
        for side, degrees in zip(self.sides, rig.recording_camera.field if rig.recording_camera else (), strict=False):
            side.setValue(degrees)

    def _save(self, spot: r.Spot) -> None:
        self.guide.run("teach", what="boresight", spot=spot, field=[side.value() for side in self.sides])
