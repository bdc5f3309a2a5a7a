# Deletes a lease whose graphs are listed or dropped.
DELETE WHERE { GRAPH graph:writers { $lease ?predicate ?object } }
