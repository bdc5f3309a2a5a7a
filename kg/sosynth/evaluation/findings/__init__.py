"""Whether an analysis of the sample reaches the conclusions that an analysis of the real data does."""
