"""From two data sets to their findings."""

import pandas as pd

from sosynth.evaluation.attributes import attributes_of
from sosynth.evaluation.findings.hypotheses import covariates, hypotheses
from sosynth.evaluation.findings.people import People, columns_of
from sosynth.evaluation.findings.replication import replicate
from sosynth.evaluation.findings.summaries import joined, summarize, variable_units
from sosynth.evaluation.panels import Panel, Panels, to_panel
from sosynth.evaluation.result import Comparison, Finding, Metric
from sosynth.evaluation.subsample import batches_of_people
from sosynth.observations.batches import SubjectBatches

_MAX_VARIABLES = 20
"""The largest series."""
_MAX_COVARIATES = 30
_TITLE = "Findings of the real data"


def assess_findings(comparison: Comparison, panels: Panels) -> tuple[list[Metric], list[Finding]]:
    """`panels` may be a subsample, while findings come from whole recordings. They need a group of real people."""
    min_group = comparison.min_group
    if not panels.real.by_person:
        return [], []
    if not panels.synthetic.by_person:
        why = "the sample has too few subjects, or does not say which records are one subject's"
        return [Metric("findings", "utility", _TITLE, unknown=why, verdict="warn")], []
    units: dict[str, str] = {}

    def choose_variables(panel: Panel) -> None:
        if not units:
            units.update(list(variable_units(panel, comparison.vocabulary).items())[:_MAX_VARIABLES])

    def summaries(data: SubjectBatches) -> pd.DataFrame:
        tables = []
        for batch in batches_of_people(data):
            choose_variables(panel := to_panel(batch, min_group))
            tables.append(summarize(panel, list(units)))
        table = joined(tables)
        return table.loc[:, [comparison.has_weekdays or each.measure != "weekend" for each in table.columns]]

    if comparison.split_data:  # Its first batch is not typical of the real people, as that of a frame is.
        choose_variables(to_panel(comparison.real, min_group))
    real, synthetic = summaries(comparison.batches.real), summaries(comparison.batches.synthetic)
    names = comparison.real_attributes.columns
    real_attributes = attributes_of(comparison.real_attributes, real.index, names)
    synthetic_attributes = attributes_of(comparison.synthetic_attributes, synthetic.index, names)
    chosen = list(covariates(real_attributes, min_group))[:_MAX_COVARIATES]
    first, second = columns_of(real, real_attributes, chosen), columns_of(synthetic, synthetic_attributes, chosen)
    tested = hypotheses(list(first), units, min(len(real), len(synthetic)))
    metrics, findings = replicate(tested, People(first, second, min_group), People(second, first, min_group), min_group)
    why = "the real data shows no effect that stands out from chance, and the sample invents none"
    return metrics or [Metric("findings", "utility", _TITLE, unknown=why)], findings
