"""Any kind of query's result in the TSV format."""

from typing import IO, Any

import pyoxigraph as ox


def write_tsv(result: Any, output: IO[bytes]) -> None:
    if isinstance(result, ox.QuerySolutions):
        result.serialize(output, ox.QueryResultsFormat.TSV)
    elif isinstance(result, ox.QueryBoolean):
        output.write(f"?result\n{str(bool(result)).lower()}\n".encode())
    else:
        output.write(b"?subject\t?predicate\t?object\n")
        output.writelines(f"{each.subject}\t{each.predicate}\t{each.object}\n".encode() for each in result)
