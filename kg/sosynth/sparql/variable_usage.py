"""Where a query binds its variables and where it only reads them, judged from its tokens alone."""

from dataclasses import dataclass, field

from sosynth.sparql.tokens import AGGREGATES, KEYWORDS, Token

_MODIFIERS = ("GROUP", "HAVING", "ORDER")


@dataclass
class GroupUsage:
    """How variables are used in the whole query, or directly within one pair of braces."""

    clause: str = "pattern"
    """Or the keyword that began the clause at hand."""
    is_grouped: bool = False
    selected: list[Token] = field(default_factory=list)
    keys: set[str] = field(default_factory=set)
    in_scope: set[str] = field(default_factory=set)
    assigned_again: list[Token] = field(default_factory=list)


class VariableUsage:
    def __init__(self, tokens: list[Token]) -> None:
        self.groups, self.in_patterns, self.read = [GroupUsage("DESCRIBE")], list[Token](), list[Token]()
        self.bound: set[str] = set()
        # For each open bracket: its group, and whether it holds an expression.
        stack, previous = [(self.groups[0], False)], ""
        for token in tokens:
            (group, in_expression), word = stack[-1], token.text.upper()
            if word == "{":
                self.groups.append(GroupUsage())
                stack.append((self.groups[-1], False))
            elif word == "(":
                is_call = group.clause != "pattern" or (previous in KEYWORDS and previous != "A")
                stack.append((group, in_expression or (is_call and previous != "VALUES")))
            elif word in ("}", ")") and len(stack) > 1:
                stack.pop()
            elif word in ("SELECT", *_MODIFIERS):
                group.clause = word
            elif word == "VALUES":
                group.clause = "pattern"
            elif token.is_variable:
                self._note(token, group, in_expression, is_assigned=previous == "AS")
            group.is_grouped |= word == "GROUP" or word in AGGREGATES
            previous = word

    def _note(self, variable: Token, group: GroupUsage, in_expression: bool, is_assigned: bool) -> None:
        name = "?" + variable.text[1:]
        if group.clause == "GROUP":
            group.keys.add(name)
        if is_assigned and name in group.in_scope:
            group.assigned_again.append(variable)
        if is_assigned or (group.clause == "pattern" and not in_expression):
            self.bound.add(name)
            group.in_scope.add(name)
            if not is_assigned:
                self.in_patterns.append(variable)
            return
        self.read.append(variable)
        if group.clause == "SELECT" and not in_expression:
            group.selected.append(variable)
