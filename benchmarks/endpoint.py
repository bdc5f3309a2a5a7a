"""The SPARQL endpoint beside `Workspace.query`, on a small and a large result of simulated hourly steps.

    python benchmarks/endpoint.py [--observations 500000] [--repeats 5]

Each time is the least of the repeats, until the client has the last byte. CPU seconds are of both client and server.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import httpx
import numpy as np
import pandas as pd

from sosynth import Workspace

SUBJECTS = 100
QUERIES = {
    "small": "SELECT (AVG(?value) AS ?mean) { ?observation sosa:hasSimpleResult ?value }",
    "large": """SELECT ?observation ?subject ?time ?value {
        ?observation sosa:hasFeatureOfInterest ?subject ; sosa:resultTime ?time ; sosa:hasSimpleResult ?value }""",
}
FORMATS = {
    "JSON": "application/sparql-results+json",
    "XML": "application/sparql-results+xml",
    "CSV": "text/csv",
    "TSV": "text/tab-separated-values",
}


def hourly_steps(observations: int) -> pd.DataFrame:
    row = np.arange(observations)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(row // SUBJECTS, "h")
    subject = pd.Series(row % SUBJECTS).map("P{}".format)
    steps = np.random.default_rng(0).poisson(300, observations)
    end = start + pd.Timedelta(hours=1)
    return pd.DataFrame({"subject": subject, "property": "steps", "time": start, "end": end, "value": steps})


def least_seconds(job: Callable[[], object], repeats: int) -> np.ndarray:
    """By the clock, and of CPU."""
    times = []
    for _ in range(repeats):
        before = np.array([time.perf_counter(), time.process_time()])
        job()
        times.append(np.array([time.perf_counter(), time.process_time()]) - before)
    return np.min(times, axis=0)


def post(client: httpx.Client, path: str, query: str, accept: str) -> None:
    with client.stream("POST", path, data={"query": query}, headers={"Accept": accept}) as response:
        for _ in response.raise_for_status().iter_raw():
            pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, default=500_000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    workspace = Workspace(":memory:")
    workspace.import_files(hourly_steps(arguments.observations), "steps")
    print("| result | through | seconds | times the API's | CPU seconds | times the API's |\n" + "|---" * 6 + "|")
    with workspace.serve(time_limit=600) as server:
        headers = {"Authorization": f"Bearer {server.token}"}
        with httpx.Client(base_url=server.address, headers=headers, timeout=None, trust_env=False) as client:
            for size, query in QUERIES.items():
                jobs = {
                    "Python API": partial(workspace.query, query),
                    **{name: partial(post, client, "/sparql", query, accept) for name, accept in FORMATS.items()},
                    "the page": partial(post, client, "/page/results", query, "*/*"),
                }
                times = {name: least_seconds(job, arguments.repeats) for name, job in jobs.items()}
                for name, (clock, cpu) in times.items():
                    ratios = times[name] / times["Python API"]
                    print(f"| {size} | {name} | {clock:.3f} | {ratios[0]:.1f} | {cpu:.3f} | {ratios[1]:.1f} |")


if __name__ == "__main__":
    main()
