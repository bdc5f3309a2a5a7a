"""Flags that several commands share."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.errors import UsageError

Files = Annotated[list[Path], Argument(metavar="FILE...", help="Files or folders, gzipped or not.")]
Dataset = Annotated[str, Option(metavar="NAME", help="The data set.")]
GeneratorName = Annotated[str | None, Argument(help="See `sosynth plugins`. Default: cohort")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Holdout = Annotated[float, Option(metavar="SHARE", help="How much data to keep unseen for `evaluate`.")]
KeepImplausible = Annotated[bool, Option("--keep-implausible", help="Include the values that were flagged.")]
SameSubjects = Annotated[bool, Option("--same-subjects", help="More data for the training people. Not for sharing.")]
MinGroup = Annotated[int, Option(metavar="N", help="The fewest people on whom anything that leaves may rest.")]
Backoff = Annotated[int, Option(metavar="N", help="Keep new people so many steps further from real ones.")]
Delta = Annotated[float | None, Option(metavar="D", help="The delta that goes with --epsilon. Default: 1e-8")]
Properties = Annotated[
    list[str] | None, Option(metavar="NAME", help="With --epsilon: release only this property. Repeatable.")
]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The zone of times with no UTC offset, as in Europe/Oslo.")
]
Origin = Literal["real", "synthetic"]


def reading(
    format: Annotated[
        str | None, Option(metavar="F", help="The importer. Default: recognised from the content.")
    ] = None,
    mapping: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file that says what a table's columns are.")
    ] = None,
    subject: Annotated[str | None, Option(metavar="ID", help="Who files that name nobody are about.")] = None,
    subject_pattern: Annotated[
        str | None, Option(metavar="PATTERN", help="The same from file names, as in '{subject}_{episode}.txt'.")
    ] = None,
    timezone: Timezone = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="For dates such as 01/02/2024.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark, for numbers such as 1,234.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="For text that is not UTF-8, as in cp1252.")] = None,
    skip_invalid: Annotated[
        bool, Option("--skip-invalid", help="Store the rest where some values cannot be read.")
    ] = False,
) -> dict[str, Any]:
    return locals()


def fitting(
    seed: Seed = 0,
    holdout: Annotated[
        float | None,
        Option(metavar="SHARE", help="How much data to keep unseen. Default: 0.2, or what `synthesize` needs"),
    ] = None,
    option: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A generator's option. Repeatable.")] = None,
    view: Annotated[str | None, Option(metavar="FILE|SPARQL", help="Train on this view, as for a cohort.")] = None,
    keep_implausible: KeepImplausible = False,
    min_group: MinGroup = MIN_GROUP_SIZE,
    epsilon: Annotated[
        float | None, Option(metavar="E", help="Make it differentially private for each person. At most 20.")
    ] = None,
    delta: Delta = None,
    property: Properties = None,
) -> dict[str, Any]:
    options = {key: _structured(text) for key, text in pairs("--option", option).items()}
    given: dict[str, Any] = {"seed": seed, "holdout": holdout, "view": view, "keep_implausible": keep_implausible}
    given |= {"epsilon": epsilon, "delta": delta, "properties": property}
    return {name: value for name, value in given.items() if value is not None} | {
        "options": options,
        "min_group": min_group,
    }


def amount(
    subjects: Annotated[
        int | None, Option(metavar="N", help="How many people. Default: as many as the model saw.")
    ] = None,
    days: Annotated[
        int | None, Option(metavar="N", help="Days for each. Default: as many as a real person has.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A condition, as in sex=female. Repeatable.")
    ] = None,
) -> dict[str, Any]:
    return {"subjects": subjects, "days": days, "where": pairs("--where", where)}


def pairs(flag: str, given: list[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in given or []:
        key, equals, value = each.partition("=")
        if not equals or key.strip() in found:
            raise UsageError(f"{flag} {each}: write it as KEY=VALUE, once for each key")
        found[key.strip()] = value.strip()
    return found


def _structured(text: str) -> Any:
    """A list is written as JSON. The generator's options read anything else from text."""
    with suppress(ValueError):
        if text.startswith(("[", "{")) or text == "null":
            return json.loads(text)
    return text
