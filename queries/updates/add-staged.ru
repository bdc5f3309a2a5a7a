# Lists what a transaction has staged, if its lock token is still valid, and leaves a receipt.
INSERT { GRAPH graph:catalog { ?subject ?predicate ?object } GRAPH graph:writers { $lease sos:applied $added } }
WHERE {
  GRAPH graph:writers { $lease sos:holdsTurn $token }
  GRAPH $added { ?subject ?predicate ?object }
}
