"""The self-contained HTML report, and the files that go with it."""

import base64
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from majofast import __version__
from majofast.support.plain import jsonable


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

    def callout(self, text: str, color: str = "#777777") -> None:
        """Add a paragraph that stands out, with a bar in `color`."""
        self.blocks.append({"kind": "callout", "text": text, "color": color})

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. Floats show four significant digits, and None a dash."""
        cells = [[_cell(value) for value in row] for row in rows]
        self.blocks.append({"kind": "table", "header": header, "rows": cells})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Embed `figure`; `write` also saves it as figures/NAME.png."""
        image = io.BytesIO()
        figure.savefig(image, format="png")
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

    def write(
        self,
        folder: str | Path,
        summary: Mapping[str, Any],
        arrays: Mapping[str, Any] | None = None,
    ) -> Path:
        """Write figures/, arrays.npz, report.html and summary.json; return the page's path.

        The summary comes last and whole, so its presence means that the analysis finished.
        """
        folder = Path(folder)
        (folder / "figures").mkdir(parents=True, exist_ok=True)
        for name, image in self.images.items():
            (folder / "figures" / f"{name}.png").write_bytes(image)
        if arrays:
            np.savez_compressed(folder / "arrays.npz", allow_pickle=False, **arrays)
        page = folder / "report.html"
        page.write_text(self.html(), encoding="utf-8")
        partial = folder / "summary.json.partial"
        partial.write_text(json.dumps(jsonable(summary), indent=1) + "\n", encoding="utf-8")
        partial.replace(folder / "summary.json")
        return page


def _cell(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:.4g}" if isinstance(value, float | np.floating) else str(value)
