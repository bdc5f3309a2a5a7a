"""The rules for data that is meant to be handed on."""

from sosynth.errors import UsageError

MIN_GROUP_SIZE = 5
"""The default, and the least, minimum group size. What rests on fewer people is withheld."""

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def check_min_group(size: int) -> None:
    if size < MIN_GROUP_SIZE:
        raise UsageError(f"--min-group can only be raised: give {MIN_GROUP_SIZE} or more, not {size}")


def fewest_people(min_group: int) -> int:
    """The smallest cohort whose sample may be shared. In a smaller one, no value has a group on both sides of it."""
    return 2 * min_group


def in_words(count: int) -> str:
    """A count as a sentence has it: `five`, but `12`."""
    return _NUMBER_WORDS[count] if count < len(_NUMBER_WORDS) else f"{count:,}"


def headline(may_be_shared: bool) -> str:
    """The decision, in the words with which the terminal, the report and `list` open."""
    return "May be shared" if may_be_shared else "Do not share"


def guarantee_reason(epsilon: float, delta: float) -> str:
    return (
        f"The sample is differentially private with epsilon {epsilon:g} and delta {delta:g}, "
        "for each person with all their data."
    )
