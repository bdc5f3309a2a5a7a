"""SVG elements, with all text escaped."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape

from sosynth.report.names import printable
from sosynth.report.palette import INK


def element(name: str, *children: str, **attributes: str | float) -> Markup:
    written = "".join(
        f' {key.replace("_", "-")}="{escape(printable(value)) if isinstance(value, str) else f"{round(value, 2):g}"}"'
        for key, value in attributes.items()
    )
    if not children:
        return Markup(f"<{name}{written}/>")
    return Markup(f"<{name}{written}>{Markup().join(children)}</{name}>")


def text(x: float, y: float, content: str, anchor: str = "", **attributes: str | float) -> Markup:
    return element("text", printable(content), x=x, y=y, **({"text_anchor": anchor} if anchor else {}), **attributes)


def length(content: str) -> float:
    """About how wide text of the standard size is. The reader's font is not known, so this errs on the wide side."""
    return sum(
        3.2 if each in " .,:-()fijlrt" else 11 if each > "\u2e7f" else 8.6 if each.isupper() or each in "mw" else 6.1
        for each in content
    )


def shortened(content: str, width: float) -> str:
    if length(content) <= width:
        return content
    return next(cut for end in range(int(width / 3), -1, -1) if length(cut := content[:end] + "…") <= width - 5)


def moved(x: float, y: float, *children: str) -> Markup:
    return element("g", *children, transform=f"translate({x:g} {y:g})")


@dataclass(frozen=True)
class Drawing:
    """A picture with a description."""

    description: str
    width: float
    height: float
    parts: Sequence[Markup]

    def __html__(self) -> Markup:
        return element(
            "svg",
            *self.parts,
            viewBox=f"0 0 {self.width:g} {self.height:g}",
            width=self.width,
            height=self.height,
            role="img",
            aria_label=self.description,
            font_family="Helvetica, Arial, sans-serif",
            font_size=11,
            fill=INK,
        )
