"""Whether the sample tells of a real person."""
