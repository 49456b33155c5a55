"""The self-contained HTML report."""

import base64
import io
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from majofast import __version__


class Report:
    """A page that is built from top to bottom. All text is escaped."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.blocks: list[dict[str, Any]] = []
        self.images: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        """Start a section."""
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        """Add a paragraph."""
        self.blocks.append({"kind": "text", "text": text})

    def callout(self, text: str, color: str = "#777777", title: str = "") -> None:
        """Add a paragraph that stands out, with a bar in `color` and any `title` in bold."""
        self.blocks.append({"kind": "callout", "text": text, "color": color, "title": title})

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. Floats show four significant digits, and None a dash. Spaces indent."""
        cells = [[_cell(value) for value in row] for row in rows]
        self.blocks.append({"kind": "table", "header": header, "rows": cells})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Embed `figure`; a result folder also holds it as figures/NAME.png."""
        image = io.BytesIO()
        FigureCanvasAgg(figure).print_png(image)  # savefig would draw it twice
        self.images[name] = image.getvalue()
        data = base64.b64encode(self.images[name]).decode()
        self.blocks.append({"kind": "figure", "name": name, "data": data, "text": caption})

    def html(self) -> str:
        """The whole page."""
        templates = Environment(
            loader=PackageLoader("majofast.report", "."), autoescape=True, undefined=StrictUndefined
        )
        return templates.get_template("page.html").render(
            title=self.title, blocks=self.blocks, version=__version__
        )


def _cell(value: object) -> str:
    if value is None:
        return "–"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
