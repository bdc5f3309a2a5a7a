"""The one mapping from an observation frame to the pattern in docs/graph.md."""
