"""From an observation frame to node tables, and from those to the triples of docs/graph.md.

`schema` is the mapping itself. `kinds`, `rendering` and `decoding` say how columns hold terms, `tables` and the modules
that it uses fill the tables, `triples` writes them out, `blocks` hands them to the validator, and `recovery` reads them
back.
"""
