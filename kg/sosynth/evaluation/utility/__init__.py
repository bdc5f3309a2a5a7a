"""Whether the sample serves an analysis as the real data does."""
