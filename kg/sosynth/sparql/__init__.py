"""SPARQL as text and results: the shipped queries, the lexer, the guard and result tables."""
