"""Upgrades the state of a format 1 model, whose parts were known by the names of their classes."""

from typing import Any

import numpy as np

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
    "Sum": "nested-sum",
    "Switches": "sensor-transitions",
    "Table": "table-model",
    "Ties": "moment-constraints",
}
_RENAMED_FIELDS = {
    "Beat": {"seconds": "interval", "least": "shortest", "in_turn": "disjoint"},
    "Codebook": {"spellings": "formats"},
    "Column": {"rules": "spec"},
    "Days": {"streams": "intraday", "layouts": "daily_schemas"},
    "GriddedDays": {"lanes": "tables"},
    "Home": {"habits": "behaviour", "meters": "numeric_sensors"},
    "Lane": {"layout": "schema", "in_turn": "disjoint"},
    "Layout": {"choices": "categories"},
    "Rules": {"is_choice": "categorical", "room": "capacity", "room_in": "capacity_column", "shares": "budget"},
    "Stream": {"layout": "schema", "beat": "schedule"},
    "Sum": {"track": "table"},
}


def upgrade(state: Any) -> Any:
    """Packed parts in the present format. Those that are in it already come back as they are."""
    if isinstance(state, list):
        return [upgrade(item) for item in state]
    if not isinstance(state, dict) or "class" not in state:
        return state
    name = state["class"]
    renamed = _RENAMED_FIELDS.get(name, {})
    fields = {renamed.get(key, key): upgrade(item) for key, item in state.items() if key != "class"}
    if name == "Beat":
        fields["common_gap"] = 1.5 * fields["interval"]
    elif name == "Calendar":
        fields["common_gaps"] = np.arange(1, 8)
    elif name == "Column":
        coding = {
            key: fields.pop(key) for key in ("spec", "step", "overall", "relative", "usual_total", "rests", "fills")
        }
        fields["coding"] = {PART_TAG: "value-coding", **coding}
    elif name in ("Gait", "DecodedGait"):
        fields["shares"] = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98, 1])
    elif name == "People":
        del fields["weights"]
    return {PART_TAG: _TAGS[name], **fields}
