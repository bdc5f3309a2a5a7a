"""DuckDBs that can read some files and nothing else: a new one for a large query, and used ones for small queries."""

import os
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from sosynth.rewriter.statement import literal_glob

MEMORY_LIMIT = "1500MiB"
"""Past it, sorts, joins and groups spill to disk."""
REUSED_MEMORY_LIMIT = "256MiB"
"""Past it the query fails, since a DuckDB that outlives a query must leave nothing on disk."""
_MOST_IDLE = 4
_LOCKED_DOWN = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
    "arrow_large_buffer_size": True,
}

_idle: dict[int, list[tuple[frozenset[Path], duckdb.DuckDBPyConnection]]] = defaultdict(list)
"""By process, since a fork has none of its parent's threads, and can neither use nor close its databases."""
_idle_lock = threading.Lock()


def connect(readable: Collection[Path], spill_folder: Path) -> duckdb.DuckDBPyConnection:
    """To a database of its own, which goes when it is closed."""
    return _database(readable, MEMORY_LIMIT, str(spill_folder))


@contextmanager
def reuse(readable: frozenset[Path]) -> Iterator[duckdb.DuckDBPyConnection]:
    """A new connection to a database that nobody else is using. Starting one takes longer than a small query.

    Views go with the connection, and no file is cached. After any failure the database goes too.
    """
    with _idle_lock:
        idle = _idle[os.getpid()]
        position = next((position for position, (files, _) in enumerate(idle) if files == readable), None)
        found = None if position is None else idle.pop(position)[1]
    database = found or _database(readable, REUSED_MEMORY_LIMIT, "")
    try:
        with database.cursor() as connection:
            yield connection
    except BaseException:
        database.close()
        raise
    with _idle_lock:
        idle.insert(0, (readable, database))
        del idle[_MOST_IDLE:]


def _database(readable: Collection[Path], memory_limit: str, spill_folder: str) -> duckdb.DuckDBPyConnection:
    settings = {**_LOCKED_DOWN, "memory_limit": memory_limit, "temp_directory": spill_folder}
    settings["threads"] = pa.cpu_count()  # It heeds OMP_NUM_THREADS.
    connection = duckdb.connect(config=settings)  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET allowed_paths = ?", [[*map(str, readable), *map(literal_glob, readable)]])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection
