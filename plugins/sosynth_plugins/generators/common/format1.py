"""Upgrades the state of a format 1 model, whose parts were known by the names of their classes."""

from typing import Any

from sosynth.plugin import PART_TAG

_TAGS = {
    "ActivityChain": "activity-chain",
    "Beat": "sampling-schedule",
    "Calendar": "calendar",
    "Channel": "channel",
    "Codebook": "codebook",
    "Column": "column-model",
    "Compounds": "compounds",
    "Days": "longitudinal-model",
    "DecodedGait": "decoded-gait-model",
    "Episodes": "episodes",
    "EventChains": "event-chains",
    "Events": "events",
    "ExampleHabits": "example-behaviour",
    "Gait": "gait-model",
    "GriddedDays": "gridded-days",
    "Group": "group",
    "Hmm": "hmm",
    "Home": "home-model",
    "Lane": "grid-table",
    "Layout": "table-schema",
    "Leaves": "cart-sampler",
    "Meter": "numeric-sensor",
    "NestedHabits": "nested-behaviour",
    "People": "population",
    "RidgeWaits": "duration-model",
    "Routine": "routine",
    "Rules": "column-spec",
    "Scale": "normal-scores",
    "Spelling": "number-format",
    "Stream": "intraday-model",
    "Sum": "sum",
    "Switches": "sensor-transitions",
    "Table": "table-model",
    "Ties": "ties",
}


def upgrade(state: Any) -> Any:
    """Packed parts in the present format. Those that are in it already come back as they are."""
    if isinstance(state, list):
        return [upgrade(item) for item in state]
    if not isinstance(state, dict) or "class" not in state:
        return state
    return {PART_TAG: _TAGS[state["class"]], **{key: upgrade(item) for key, item in state.items() if key != "class"}}
