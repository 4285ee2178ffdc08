"""Small parts that all panels are made of."""

import html
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import QLocale, Qt, QTimer
from PyQt6.QtGui import QFocusEvent, QValidator, QWheelEvent
from PyQt6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QComboBox,
    QDoubleSpinBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QSplitter,
    QVBoxLayout,
    QWidget,
)

STRETCH = None


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text: it may hold a rig's name or an operator's note."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    return made


def plain_tip(text: str) -> str:
    """Qt guesses whether a tip is markup, so a user's text is given as markup that shows it unchanged."""
    return text and f"<p>{html.escape(text)}</p>"


def heading(text: str) -> QLabel:
    return label(text, "heading")


def button(text: str, clicked: Callable[[], object], tip: str = "", role: str = "") -> QPushButton:
    """Never takes the focus, so that no key can press it by accident."""
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.setToolTip(tip)
    made.setProperty("role", role)
    made.clicked.connect(lambda: clicked())
    return made


class Chooser(QComboBox):
    """Deaf to the wheel and to stray keys, either of which could change the law in the middle of a shot."""

    def __init__(self, *items: str) -> None:
        super().__init__()
        self.addItems(items)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(5)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        event.ignore()


class Number(QDoubleSpinBox):
    def __init__(self, low: float, high: float, value: float = 0.0, *, decimals: int = 1, suffix: str = "") -> None:
        super().__init__()
        self.setLocale(QLocale.c())
        self.setDecimals(decimals)
        self.setRange(low, high)
        self.setValue(value)
        self.setSuffix(suffix)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.setMinimumSize(56, 26)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def validate(self, text: str | None, position: int) -> tuple[QValidator.State, str, int]:
        """A comma is a decimal point. Qt would drop it as a thousands mark, and send the head to 125° for 12,5."""
        return super().validate((text or "").replace(",", "."), position)

    def focusInEvent(self, event: QFocusEvent | None) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self.selectAll)  # after the click that gave it the focus, so that typing replaces it

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event
        event.ignore()


def row(*parts: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, spacing, margin)


def column(*parts: QWidget | QLayout | None, spacing: int = 6, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, spacing, margin)


def _filled(layout: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], spacing: int, margin: int) -> QBoxLayout:
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is STRETCH:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


class Card(QWidget):
    """A white panel."""

    def __init__(self, layout: QLayout | None = None) -> None:
        super().__init__()
        self.setProperty("card", True)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        if layout is not None:
            self.setLayout(layout)


def split(name: str, sizes: dict[QWidget, int], *, vertical: bool = False, grows: QWidget | None = None) -> QSplitter:
    """Its position is remembered under the name. Spare room goes to `grows`, or to all parts in proportion."""
    made = QSplitter(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
    made.setObjectName(name)
    made.setHandleWidth(4)
    made.setChildrenCollapsible(False)
    for index, part in enumerate(sizes):
        made.addWidget(part)
        made.setStretchFactor(index, int(part is grows))
    made.setSizes(list(sizes.values()))
    return made


def ask_for_path(
    parent: QWidget, title: str, chosen: Callable[[Path], object], *, pattern: str = "", start: Path | None = None
) -> None:
    """Asks for a file that fits the pattern, or without one for a folder.

    The dialog is Qt's own and not modal: the desktop's would swallow the stop key, and a modal one the stop button.
    """
    dialog = QFileDialog(parent, title, str(start) if start and start.is_dir() else "", pattern)
    dialog.setOption(QFileDialog.Option.DontUseNativeDialog)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile if pattern else QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly, not pattern)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.show()
