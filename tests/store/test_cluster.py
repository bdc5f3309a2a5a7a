"""A real Dask scheduler with two workers, which write to a shared workspace or to a real server."""

import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pandas as pd
import pytest

from sosynth import SosynthError, Workspace, executor, simulation
from sosynth.generation import sampling
from sosynth.repository import staging
from support.servers import TOOL, proxy, running

distributed = pytest.importorskip("distributed")


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, self.workers = stack, folder, []
        port = TOOL["free_port"]()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", "--port", port, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def fill(self):
        self.workers = [each for each in self.workers if each.poll() is None]
        while len(self.workers) < 2:
            self.workers.append(self._start("worker", self.address, "--no-nanny", "--nthreads", 1, "--no-dashboard"))
        with distributed.Client(self.address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)

    def _start(self, role, *flags):
        command = [sys.executable, "-m", "dask", role, "--host", "127.0.0.1", *map(str, flags)]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL))
        self._stack.callback(process.kill)
        return process


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture
def cluster(started):
    started.fill()
    return started


@pytest.fixture
def server(tmp_path):
    with running("oxigraph", tmp_path) as server:
        yield server


@pytest.fixture
def files(tmp_path, monkeypatch):
    """By a relative path, which means nothing to the workers."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study").mkdir()
    for name, rows in simulation.simulate("series", 6, 4).groupby("subject"):
        rows.drop(columns="subject").to_csv(tmp_path / "study" / f"{name}.csv", index=False)
    return "study"


def test_the_rows_are_those_of_a_local_run_though_a_worker_dies_midway(cluster, server, files, tmp_path, monkeypatch):
    # Small pieces, so that small data makes many tasks.
    monkeypatch.setattr(staging, "FILE_ROWS", 300)
    monkeypatch.setattr(sampling, "_REQUEST_ROWS", 300)
    uploads = []

    def kill_at_third_upload(request, forward):
        if "dataset" in request.url.params.get("graph", ""):
            uploads.append(request)
            if len(uploads) == 3:
                cluster.workers[0].kill()
        return forward()

    with proxy(server, kill_at_third_upload) as endpoint:
        remote = Workspace(tmp_path / "remote", endpoint=endpoint, server="oxigraph", scheduler=cluster.address)
        local = Workspace(tmp_path / "local")
        for each in (local, remote):
            each.import_files(files, "real")
            each.generate(dataset="real", name="sample", seed=5, holdout=0)
        assert cluster.workers[0].wait(5)
        for name in ("real", "sample"):
            pd.testing.assert_frame_equal(remote.observations(name), local.observations(name))
            assert remote.lineage(name)["content_hashes"] == local.lineage(name)["content_hashes"]
        assert remote.validate().conforms


def test_compare_ranks_as_a_local_run_though_its_worker_dies_after_fitting(cluster, tmp_path):
    remote = Workspace(tmp_path / "remote", scheduler=cluster.address)
    local = Workspace(tmp_path / "local")
    for each in (local, remote):
        each.import_files(simulation.write("daily", tmp_path / "study.csv", 10, 7), "real")

    def kill_the_busy_worker():
        while not remote.models():
            time.sleep(0.05)
        with distributed.Client(cluster.address, set_as_default=False) as client:
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            [pid] = client.run(lambda: __import__("os").getpid(), workers=busy).values()
        next(each for each in cluster.workers if each.pid == pid).kill()

    killer = threading.Thread(target=kill_the_busy_worker, daemon=True)
    killer.start()
    here, there = (
        each.compare("real", generators=["cohort"]).filter(regex="^(?!.*seconds)") for each in (local, remote)
    )
    killer.join(120)
    assert [each.poll() is None for each in cluster.workers].count(False) == 1
    pd.testing.assert_frame_equal(there, here)
    pd.testing.assert_frame_equal(remote.observations("real-cohort"), local.observations("real-cohort"))
    assert len(remote.models()) == 1


def test_bad_input_is_named_as_in_a_local_run(cluster, tidy, tmp_path):
    remote = Workspace(tmp_path / "remote", scheduler=cluster.address)
    with pytest.raises(SosynthError, match=r"bad.csv:2: 'many' is not a number"):
        remote.import_files(tidy("a,steps,2024-01-01,2024-01-02,many", name="bad.csv"), "real")
    assert remote.datasets() == []


def test_a_scheduler_that_is_not_there_is_refused(files, tmp_path, monkeypatch):
    monkeypatch.setattr(executor, "_CONNECT_SECONDS", 1)
    nowhere = f"tcp://127.0.0.1:{TOOL['free_port']()}"
    with pytest.raises(SosynthError, match="check that the scheduler"):
        Workspace(tmp_path / "remote", scheduler=nowhere).import_files(files, "real")
    with pytest.raises(SosynthError, match="name a folder that they share"):
        Workspace(":memory:", scheduler=nowhere)
