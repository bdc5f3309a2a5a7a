# Deletes some of a graph's triples, for a server that holds a whole transaction in memory.
DELETE { GRAPH $graph { ?s ?p ?o } } WHERE { SELECT * WHERE { GRAPH $graph { ?s ?p ?o } } LIMIT $size }
