"""Differential privacy for each person. docs/differential-privacy.md gives the mechanism and its sensitivities.

`people` and `curator` are the trusted part: the first keeps persons apart, and the second bounds what each one adds to
a statistic and adds the noise. The other modules say what to measure, and post-process the answers.
"""
