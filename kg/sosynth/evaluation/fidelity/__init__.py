"""Whether the sample resembles the real data."""
