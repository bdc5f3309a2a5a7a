"""The rules for data that is meant to be handed on."""

MIN_GROUP_SIZE = 5
"""What rests on fewer people is withheld."""
