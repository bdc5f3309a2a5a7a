"""SPARQL 1.1 servers, over HTTP."""
