"""What came from what, as trees that run from the imported files to the samples."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from sosynth.catalog import listing
from sosynth.catalog.catalog import DATASET, MODEL, Catalog
from sosynth.report.palette import INK, MUTED, REAL, SYNTHETIC
from sosynth.web.svg import Drawing, element, moved, shortened, text

_WIDTH, _HEIGHT, _ACROSS, _DOWN, _INDENT = 224, 104, 270, 122, 30
_ARROW = "#8794a1"
_MOST_FILES = 3


@dataclass(frozen=True)
class Node:
    kind: str
    colour: str
    name: str
    lines: list[str]
    children: list["Node"]
    dropped: bool = False

    def rows(self, upright: bool) -> int:
        """Across, a node shares its row with its first child."""
        return max(1, upright + sum(each.rows(upright) for each in self.children))

    def depth(self) -> int:
        return max((1 + each.depth() for each in self.children), default=0)

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" + (
            f", from which: {'; '.join(map(str, self.children))}" * bool(self.children)
        )


def pictures(catalog: Catalog) -> list[tuple[Drawing, Drawing]]:
    """For each imported data set, a tree that runs across, and an upright one for narrow screens."""
    derived = defaultdict(list)
    for record in sorted([*catalog.every(DATASET), *catalog.every(MODEL)], key=lambda each: each.created):
        facts = listing.lineage(record)
        source = facts.get("trained_on") or facts["model"]
        derived[source and source["iri"]].append(facts)

    def tree(facts: dict[str, Any]) -> Node:
        about = _model(facts) if facts["type"] == "model" else _dataset(facts)
        return Node(*about, [tree(each) for each in derived[facts["iri"]]], facts["dropped"])

    roots = [Node(*_files(each["files"]), [tree(each)]) for each in derived[None]]
    return [(_drawn(root, upright=False), _drawn(root, upright=True)) for root in roots]


def _counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def _files(files: list[dict[str, str]]) -> tuple[str, str, str, list[str]]:
    names = [each["name"] for each in files]
    if len(names) > _MOST_FILES:
        names[_MOST_FILES - 1 :] = [f"and {len(names) - _MOST_FILES + 1:,} more"]
    return _counted(len(files), "file"), MUTED, ", ".join(sorted({each["format"] for each in files})), names


def _dataset(facts: dict[str, Any]) -> tuple[str, str, str, list[str]]:
    lines = [_counted(facts["observations"], "observation"), _counted(facts["subjects"], "subject")]
    if facts["model"]:
        lines[1] += f", seed {facts['seed']}"
    if facts["origin"] == "real":
        return "real data", REAL, facts["name"], lines
    privacy = (
        "same subjects, not for sharing"
        if facts["same_subjects"]
        else f"privacy: {facts['privacy'] or 'not evaluated'}"
    )
    return "synthetic data", SYNTHETIC, facts["name"], [*lines, privacy]


def _model(facts: dict[str, Any]) -> tuple[str, str, str, list[str]]:
    lines = [f"{facts['generator']} {facts['version']}", f"seed {facts['seed']}, {facts['holdout']:.0%} held out"]
    return "model", INK, facts["name"], [*lines, *["on a view of its own"] * bool(facts["own_view"])]


def _drawn(root: Node, upright: bool) -> Drawing:
    width = root.depth() * (_INDENT if upright else _ACROSS) + _WIDTH
    height = (root.rows(upright) - 1) * _DOWN + _HEIGHT
    return Drawing(str(root), width + 2, height + 2, [moved(1, 1, *_branch(root, upright))])


def _branch(node: Node, upright: bool) -> list[Markup]:
    left, top = (_INDENT, _DOWN) if upright else (_ACROSS, 0)
    start = f"M{_INDENT / 3:g},{_HEIGHT}" if upright else f"M{_WIDTH},{_HEIGHT / 2:g}H{left - 26}"
    parts = _card(node)
    for child in node.children:
        middle = top + _HEIGHT / 2
        parts += [
            element("path", d=f"{start}V{middle:g}H{left - 8}", fill="none", stroke=_ARROW, stroke_width=1.5),
            element("path", d=f"M{left - 2},{middle:g}l-9,-5v10z", fill=_ARROW),
            moved(left, top, *_branch(child, upright)),
        ]
        top += child.rows(upright) * _DOWN
    return parts


def _card(node: Node) -> list[Markup]:
    colour, dashes = (MUTED, "5 4") if node.dropped else (node.colour, "none")
    kind = node.kind + ", dropped" * node.dropped
    card = [
        element("title", "\n".join([node.name, *node.lines])),
        element("rect", width=_WIDTH, height=_HEIGHT, rx=6, fill="#fff", stroke=colour, stroke_dasharray=dashes),
        text(12, 20, kind.upper(), fill=colour, font_size=10.5, font_weight="bold", letter_spacing=0.4),
        text(12, 40, shortened(node.name, 142), font_size=14.5, font_weight="bold"),
        *(text(12, 60 + 16 * at, shortened(line, 182), fill=MUTED, font_size=12) for at, line in enumerate(node.lines)),
    ]
    return [element("g", *card)]
