"""The outcome of a check, for people and as a W3C validation report."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
import pyoxigraph as ox

from sosynth.observations.frame import TEXT
from sosynth.rdf.namespaces import PREFIXES, term
from sosynth.validation.literals import lexical
from sosynth.validation.shapes import PropertyPath, ShapesGraph, UnsupportedShapeError, short

COLUMNS = ("focus", "severity", "message", "path", "value", "shape", "component")
SEVERITIES = ("violation", "warning", "info")
EXAMPLES = 3
ResultKey = tuple[str, str, str, str]
"""A result's shape, component, path and message."""


class ResultGroup(NamedTuple):
    """The focus nodes that break one constraint, as N-Triples terms. Path and message default to the shape's."""

    shape: str
    component: str
    focus: list[str]
    values: list[str] | None
    predicate: str | None = None
    message: str | None = None


@dataclass(frozen=True, eq=False)
class ValidationReport:
    """What a check found."""

    checked: int
    """Distinct focus nodes in the data."""
    results: pd.DataFrame
    """A row for each result. An IRI stands bare, a blank node or literal as in N-Triples; what is absent is empty."""
    unmatched: str | None = None
    """The user's shapes file, if none of its shapes had a focus node."""
    details: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The property and value of the observations that the summary names."""
    terms: Mapping[ResultKey, str] = field(default_factory=dict, repr=False)
    """What the W3C report says of each kind of result, besides its focus node and value, in Turtle."""

    @property
    def conforms(self) -> bool:
        """No violation, and something was checked. Warnings mark implausible values and do not fail."""
        return self.checked > 0 and not self.unmatched and not self.counts["violation"]

    @property
    def counts(self) -> dict[str, int]:
        """Results by severity."""
        return {severity: int((self.results["severity"] == severity).sum()) for severity in SEVERITIES}

    def summary(self) -> str:
        """The verdict, then each message with its count and a few examples."""
        if not self.checked:
            return "Does not conform: 0 nodes checked. No node matches a shape; is anything typed sosa:Observation?"
        found = [_counted(count, name) for name, count in self.counts.items() if count or name != "info"]
        verdict = "Conforms" if self.conforms else "Does not conform"
        lines = [f"{verdict}: {_counted(self.checked, 'node')} checked, {', '.join(found)}."]
        if self.unmatched:
            lines.append(f"No node matches a shape in {self.unmatched}; check its targets and prefixes.")
        for (severity, message), group in self.results.groupby(["severity", "message"], sort=False):
            lines += ["", f"{severity} ({len(group):,}): {message}"]
            for focus, value in group[["focus", "value"]].head(EXAMPLES).itertuples(index=False):
                detail = self.details.get(focus) if value in ("", focus) else lexical(_term(value))
                lines.append(f"  {focus}" + (f"  ({_one_line(detail)})" if detail else ""))
            if len(group) > EXAMPLES:
                lines.append(f"  and {len(group) - EXAMPLES:,} more")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        return {
            "conforms": self.conforms,
            "checked": self.checked,
            "counts": self.counts,
            "results": self.results.to_dict("records"),
        }

    def to_turtle(self) -> str:
        """A W3C validation report. There `sh:conforms` means no result of any severity, whatever was checked."""
        statements = ["[] a sh:ValidationReport", f"sh:conforms {str(self.results.empty).lower()}"]
        for row in self.results.to_dict("records"):
            stated = _statements(focusNode=_term(row["focus"]), value=row["value"] and _term(row["value"]))
            stated += self.terms[row["shape"], row["component"], row["path"], row["message"]]
            statements.append(f"sh:result [\n        a sh:ValidationResult{stated}\n    ]")
        return f"@prefix sh: <{PREFIXES['sh']}> .\n\n" + " ;\n    ".join(statements) + " .\n"


def result_table(groups: Iterable[tuple[ShapesGraph, ResultGroup]]) -> tuple[pd.DataFrame, dict[ResultKey, str]]:
    """The results, gravest first and in the same order from either engine, and `ValidationReport.terms`."""
    columns: dict[str, list[str]] = {name: [] for name in COLUMNS}
    terms: dict[ResultKey, str] = {}
    for shapes, each in groups:
        path = PropertyPath("predicate", each.predicate) if each.predicate else None
        with suppress(UnsupportedShapeError):
            path = path or shapes.path(each.shape)
        path_text = path.sparql() if path else ""
        severity = next(iter(shapes.values(each.shape, "sh:severity")), term("sh:Violation"))
        messages = [str(ox.Literal(each.message))] if each.message else shapes.messages(each.shape)
        messages = messages or [str(ox.Literal(_stock_message(shapes, each, path_text)))]
        shared = {
            # A severity of the user's own counts as a violation.
            "severity": next((name for name in SEVERITIES if term(f"sh:{name.title()}") == severity), "violation"),
            "message": lexical(messages[0]),
            "path": path_text,
            "shape": _bare(each.shape),
            "component": each.component,
        }
        terms[shared["shape"], shared["component"], path_text, shared["message"]] = _statements(
            resultSeverity=severity,
            resultMessage=", ".join(messages),
            resultPath=path.turtle() if path else "",
            sourceShape=each.shape,
            sourceConstraintComponent=each.component if each.component[0] == "<" else term(each.component),
        )
        columns["focus"] += map(_bare, each.focus)
        columns["value"] += map(_bare, each.values or [""] * len(each.focus))
        for name, text in shared.items():
            columns[name] += [text] * len(each.focus)
    return _gravest_first(pd.DataFrame(columns, dtype=TEXT)), terms


def merged_results(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Of several batches. A node that they share is reported as often as one batch reports it."""
    numbered = pd.concat(each.assign(repeat=each.groupby(list(COLUMNS)).cumcount()) for each in tables)
    return _gravest_first(numbered.drop_duplicates(ignore_index=True).drop(columns="repeat"))


def _gravest_first(results: pd.DataFrame) -> pd.DataFrame:
    # Shorter names first, so that observation 9 comes before observation 10.
    order = results.assign(rank=results["severity"].map(SEVERITIES.index), length=results["focus"].str.len())
    order = order.sort_values(["rank", "message", "length", "focus", "component", "value", "shape", "path"])
    return results.loc[order.index].reset_index(drop=True)


def _statements(**objects: str) -> str:
    return "".join(f" ;\n        sh:{name} {value}" for name, value in objects.items() if value)


def _stock_message(shapes: ShapesGraph, results: ResultGroup, path: str) -> str:
    subject = path or (short(results.shape) if results.shape[0] == "<" else "the node")
    if not results.component.startswith("sh:"):
        return f"{subject} breaks {results.component}"
    name = results.component.removeprefix("sh:").removesuffix("ConstraintComponent")
    parameter = f"sh:{name.lower() if name.isupper() else name[0].lower() + name[1:]}"
    arguments = [each for each in shapes.values(results.shape, parameter) if each[0] != "_"]
    return " ".join([subject, "breaks", parameter, *(short(a) if a[0] == "<" else lexical(a) for a in arguments)])


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("<") else text


def _term(text: str) -> str:
    return text if text.startswith(('"', "_:")) else f"<{text}>"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun == 'info' else 's'}"


def _one_line(text: str) -> str:
    """A value from the data must not move the terminal's cursor or flood it."""
    return "".join(each if each.isprintable() else " " for each in text[:100])
