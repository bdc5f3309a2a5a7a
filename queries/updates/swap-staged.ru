# As add-staged, and takes statements back in the same operation.
DELETE { GRAPH graph:catalog { ?old ?oldPredicate ?oldObject } }
INSERT { GRAPH graph:catalog { ?subject ?predicate ?object } GRAPH graph:writers { $lease sos:applied $added } }
WHERE {
  GRAPH graph:writers { $lease sos:holdsTurn $token }
  { GRAPH $removed { ?old ?oldPredicate ?oldObject } } UNION { GRAPH $added { ?subject ?predicate ?object } }
}
