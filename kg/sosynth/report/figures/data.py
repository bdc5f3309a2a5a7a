"""All figures of the data itself, for whatever kind it is."""

from sosynth.report.figures import distributions, gait, home
from sosynth.report.figures.series import series_figures
from sosynth.report.figures.sources import Sources
from sosynth.report.figures.svg import Figure


def data_figures(sources: Sources, group_by: str | None = None) -> list[Figure]:
    """Call it inside `drawing()`. `group_by` is an attribute whose groups change differently over time."""
    if not len(sources.first.panel):
        return []
    kind = sources.first.panel.codebook.kind
    drawn = distributions.series_plots(sources)
    drawn += gait.timing_plots(sources) if kind == "gait" else distributions.label_plots(sources)
    drawn += home.gap_plots(sources) if kind == "home" else []
    caption = (
        f"How often each value occurs{', with equal weight for all people' if sources.first.panel.by_person else ''}."
    )
    figures = [*distributions.attribute_figures(sources), *sources.figure("Distributions", caption, "area", drawn)]
    if kind == "gait":
        return [*figures, *gait.curve_figures(sources)]
    return [*figures, *(home.event_figures(sources) if kind == "home" else []), *series_figures(sources, group_by)]
