"""What all pictures share: a figure that stands apart from pyplot, its colours and its text."""

from __future__ import annotations

import io
from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

INK, FAINT, PALE = "#1c1e21", "#62676e", "#dfe2e6"
# The base is blue and the target orange, as in the explorer. The others are Okabe and Ito's,
# which colour-blind readers can tell apart.
BLUE, ORANGE = "#1f5673", "#a3461f"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#e69f00", INK)
MARKERS = "osD^v"
SMALL: dict[str, Any] = {"size": 9, "color": FAINT}

PIXELS_PER_INCH = 96
MARGIN = 0.25
LONGEST_LABEL = 40
# For the scripts that Matplotlib's own font lacks, as Linux, macOS and Windows name them.
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "IPAGothic",
    "Hiragino Sans",
    "Arial Unicode MS",
    "Yu Gothic",
    "Microsoft YaHei",
    "Malgun Gothic",
)


class Picture(Figure):
    """A figure that a notebook can show although pyplot does not know it."""

    def __init__(self, **options: Any) -> None:
        super().__init__(dpi=2 * PIXELS_PER_INCH, facecolor="white", **options)
        FigureCanvasAgg(self)

    @property
    def shown_width(self) -> int:
        """In a web page's pixels. :meth:`png` has twice as many, for sharp screens."""
        return round(self.get_figwidth() * PIXELS_PER_INCH)

    def png(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi="figure", facecolor="white")
        return file.getvalue()

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return self.png(), {"width": self.shown_width}


class Sheet:
    """A picture laid out in inches, rightwards and downwards from its top left corner.

    Labels are measured and then given room, so the picture takes whatever size they need.
    """

    def __init__(self) -> None:
        self._picture = Picture(layout="none")
        self.axes: Axes = self._picture.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def write(self, x: float, y: float, text: str, **style: Any) -> Text:
        return self.axes.text(x, y, text, **_text_style(**{"va": "center_baseline", **style}))

    def width_of(self, texts: Iterable[str], **style: Any) -> float:
        """The width of the widest."""
        labels = (Text(text=text, figure=self._picture, **_text_style(**style)) for text in texts)
        return max(map(self._width, labels), default=0.0)

    def line(self, xs: Iterable[float], ys: Iterable[float], colour: str, **style: Any) -> None:
        self.axes.plot([*xs], [*ys], **{"color": colour, "solid_capstyle": "butt", **style})

    def bar(self, x: float, y: float, length: float, colour: str, thickness: float) -> None:
        self.axes.barh(y, length, thickness, left=x, color=colour, linewidth=0)

    def finish(self, width: float, height: float, title: str, caption: str) -> Picture:
        """Put a title above the drawing, which spans ``width`` and ``height``, and crop to both."""
        lines = [
            self.write(0, -0.62, title, size=13, weight="bold"),
            self.write(0, -0.35, caption, size=9, color=FAINT),
        ]
        left, right = -MARGIN, max(width, *map(self._width, lines)) + MARGIN
        top, bottom = -0.7 - MARGIN, height + MARGIN
        self.axes.set(xlim=(left, right), ylim=(bottom, top))
        self._picture.set_size_inches(right - left, bottom - top)
        return self._picture

    def _width(self, label: Text) -> float:
        return label.get_window_extent().width / self._picture.dpi


def _text_style(**style: Any) -> dict[str, Any]:
    """Text properties under which ``$`` is a dollar sign, and other scripts find a font."""
    family = [*rcParams["font.family"], *_installed_fallbacks()]
    plain = {"parse_math": False, "usetex": False, "family": family, "size": 10, "color": INK}
    return plain | style


def shorten(text: object, longest: int = LONGEST_LABEL) -> str:
    """One line of printable text.

    >>> shorten("Department of\\nForeign Affairs", 20)
    'Department of Forei…'
    """
    line = " ".join("".join(c if c.isprintable() else " " for c in str(text)).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


@cache
def _installed_fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in FALLBACK_FONTS if name in installed]
