"""Pieces of the report's HTML. All text that they are given stays text."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from string import Template


def filled(template: str, **markup: str) -> str:
    return Template(files(__package__).joinpath(template).read_text("utf-8")).substitute(markup)


def printable(text: str) -> str:
    """XML, and so SVG, KML and GPX, has no way to write a control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def paragraphs(texts: Iterable[str], style: str) -> str:
    return "".join(f'<p class="{style}">{escape(text)}</p>' for text in texts)


def tiles(each: Iterable[tuple[str, str, str, str]]) -> str:
    """Of a name, a value, its unit and a detail."""
    tile = "<div><h3>{}</h3><p><b>{}</b> {}</p><small>{}</small></div>"
    return f'<div class="tiles">{"".join(tile.format(*map(escape, texts)) for texts in each)}</div>'


def figures(stills: Iterable[tuple[float, str, bytes]]) -> str:
    return "".join(
        f"<figure>{image('jpeg', jpeg, caption)}<figcaption><b>{time:.2f} s</b> {escape(caption)}</figcaption></figure>"
        for time, caption, jpeg in stills
    )


def pairs(rows: Iterable[tuple[str, str]]) -> str:
    return table((), list(rows), "pairs")


def table(heading: Sequence[str], rows: Sequence[Sequence[str]], style: str, row_styles: Sequence[str] = ()) -> str:
    head = "".join(f"<th>{escape(cell)}</th>" for cell in heading)
    body = "".join(
        f'<tr class="{escape(row_style)}">{"".join(f"<td>{escape(cell)}</td>" for cell in row)}</tr>\n'
        for row, row_style in zip(rows, row_styles or [""] * len(rows), strict=True)
    )
    return f'<table class="{style}">{head and f"<thead><tr>{head}</tr></thead>"}<tbody>{body}</tbody></table>'


def image(kind: str, content: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{b64encode(content).decode()}">'
