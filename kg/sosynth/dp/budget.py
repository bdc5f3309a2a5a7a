"""The privacy parameters that a user may ask for."""

from dataclasses import dataclass

from sosynth.errors import UsageError

MIN_EPSILON, MAX_EPSILON = 0.01, 20
DEFAULT_DELTA = 1e-8
"""A constant, because the number of people is private. It is far below one over the most that a sample can have."""
MIN_DELTA, MAX_DELTA = 1e-12, 1e-3
"""OpenDP adds up the deltas of a threshold in doubles, which cannot state a much smaller one."""


@dataclass(frozen=True)
class Budget:
    """The epsilon and delta of one release."""

    epsilon: float
    delta: float = DEFAULT_DELTA

    def __post_init__(self) -> None:
        if self.epsilon > MAX_EPSILON:
            raise UsageError(
                f"--epsilon {self.epsilon:g}: above {MAX_EPSILON} the guarantee promises next to nothing; "
                "choose a smaller one, such as 4"
            )
        if not self.epsilon >= MIN_EPSILON:
            raise UsageError(f"--epsilon {self.epsilon:g}: give a number from {MIN_EPSILON} to {MAX_EPSILON}")
        if not MIN_DELTA <= self.delta <= MAX_DELTA:
            raise UsageError(
                f"--delta {self.delta:g}: give a number from {MIN_DELTA:g} to {MAX_DELTA:g}, far below one over the "
                "number of people, or leave it out"
            )

    def __str__(self) -> str:
        return f"epsilon {self.epsilon:g} and delta {self.delta:g}"
