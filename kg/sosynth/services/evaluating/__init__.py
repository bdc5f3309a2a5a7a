"""`evaluate`: gather what a data set is compared with, refit its generator, judge it and record the result."""
