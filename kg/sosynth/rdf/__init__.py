"""Namespaces, the shipped ontology, and triples as columns."""
