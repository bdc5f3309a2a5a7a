"""The user's own analysis, run on the real data and on the sample."""
