"""Synthetic wearable, clinical, gait and smart-home recordings, kept in a SOSA knowledge graph."""

from typing import TYPE_CHECKING, Any

from sosynth.errors import SosynthError

if TYPE_CHECKING:
    from sosynth.services.synthesizing.command import PrivacyError
    from sosynth.workspace import Workspace
    from sosynth.workspace import synthesize_dataframe as synthesize

__all__ = ["PrivacyError", "SosynthError", "Workspace", "synthesize"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `sosynth --help` does not load pandas.
    if name == "Workspace":
        from sosynth.workspace import Workspace

        return Workspace
    if name == "synthesize":
        from sosynth.workspace import synthesize_dataframe

        return synthesize_dataframe
    if name == "PrivacyError":
        from sosynth.services.synthesizing.command import PrivacyError

        return PrivacyError
    raise AttributeError(f"module 'sosynth' has no attribute {name!r}")
