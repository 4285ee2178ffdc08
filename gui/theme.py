"""Colours and the style sheet. Dark on light, because a dark screen is a mirror in sunlight."""

import pyqtgraph as pg
from PyQt6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PyQt6.QtWidgets import QApplication

INK, MUTED, LINE, GRID = "#0b1420", "#46525f", "#aab4bf", "#dfe4e9"
PANEL, BACKDROP, SLATE, SLATE_LIGHT = "#ffffff", "#dde2e8", "#141d28", "#2b3847"
GREEN, AMBER, RED, BLUE, PURPLE = "#087a37", "#ffb300", "#d0111b", "#0a58ca", "#7429b8"
# The two axes differ in lightness as well as hue, for colour-blind eyes.
AZIMUTH, PITCH = BLUE, "#e06000"

_STYLE = f"""
QWidget[card="true"], QTabWidget::pane {{ background: {PANEL}; border: none; }}
QLabel[role="heading"] {{ color: {MUTED}; font-size: 11px; font-weight: bold; }}
QLabel[role="note"] {{ color: {MUTED}; font-size: 12px; }}
QPushButton {{ background: #f1f4f7; border: 1px solid #8794a1; border-radius: 3px; padding: 5px 6px; }}
QPushButton:hover {{ background: #e0e9f5; border-color: {BLUE}; }}
QPushButton:pressed, QPushButton:checked {{ background: {BLUE}; border-color: {BLUE}; color: white; }}
QPushButton[role="primary"] {{ background: {BLUE}; border-color: {BLUE}; color: white; font-weight: bold; }}
QPushButton[role="record"]:checked {{ background: {RED}; border-color: {RED}; }}
QPushButton:disabled {{ background: #f6f7f9; border-color: #d3d9df; color: #8b96a1; }}
QTabBar::tab {{ background: {BACKDROP}; color: {MUTED}; padding: 6px 16px; font-weight: bold;
    border-top: 2px solid transparent; }}
QTabBar::tab:selected {{ background: {PANEL}; color: {INK}; border-top-color: {BLUE}; }}
QSplitter::handle {{ background: {BACKDROP}; }}
QScrollArea, QListView {{ border: none; }}
QProgressBar {{ background: {GRID}; border: none; max-height: 6px; }}
QProgressBar::chunk {{ background: {BLUE}; }}
QToolTip {{ background: {SLATE}; color: white; border: none; padding: 4px; }}
"""


def apply(app: QApplication) -> None:
    app.setStyle("Fusion")
    palette = QPalette(QColor("#f1f4f7"), QColor(BACKDROP))
    role = QPalette.ColorRole
    for group in (QPalette.ColorGroup.Active, QPalette.ColorGroup.Inactive):
        for text in (role.WindowText, role.Text, role.ButtonText):
            palette.setColor(group, text, QColor(INK))
    palette.setColor(role.Highlight, QColor(BLUE))
    palette.setColor(role.HighlightedText, QColor(PANEL))
    palette.setColor(role.PlaceholderText, QColor("#6b7783"))
    app.setPalette(palette)
    app.setFont(font(13))
    app.setStyleSheet(_STYLE)
    pg.setConfigOptions(background=PANEL, foreground=INK, imageAxisOrder="row-major")


def font(pixels: int, *, bold: bool = False, fixed: bool = False) -> QFont:
    kind = QFontDatabase.SystemFont
    chosen = QFontDatabase.systemFont(kind.FixedFont if fixed else kind.GeneralFont)
    chosen.setPixelSize(pixels)
    chosen.setBold(bold)
    return chosen


def text_on(background: str) -> str:
    return INK if background == AMBER else PANEL
