"""A latitude, longitude and height to go to, typed or pasted from a map."""

import re

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QLineEdit

from gimbal.station import requests as r
from gui.session import Session

_ANGLE = r"([-+−]?\d+(?:\.\d+)?)\s*°?\s*"
_PLACE = re.compile(rf"\s*{_ANGLE}([NS]?)[\s,;]+{_ANGLE}([EW]?)[\s,;]+([-+−]?\d+(?:\.\d+)?)\s*m?\s*", re.IGNORECASE)


def parse_place(text: str) -> r.GoToPlace | None:
    if not (found := _PLACE.fullmatch(text)):
        return None
    latitude, south, longitude, west, height = (part.upper().replace("−", "-") for part in found.groups())
    if (south and latitude[0] == "-") or (west and longitude[0] == "-"):
        return None
    signs = {"S": -1, "W": -1}
    return r.GoToPlace(signs.get(south, 1) * float(latitude), signs.get(west, 1) * float(longitude), float(height))


class PlaceField(QLineEdit):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setPlaceholderText("Go to latitude, longitude, height")
        self.setToolTip("Degrees north and east, and metres above the sea. Enter goes there.")
        self.setMaxLength(100)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.returnPressed.connect(self._go)

    def _go(self) -> None:
        if place := parse_place(self.text()):
            self._session.send(place)
        else:
            self._session.told.emit("A place is three numbers with decimal points, such as 52.0031, -1.0024, 140.")
