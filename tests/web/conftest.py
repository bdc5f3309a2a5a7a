import httpx
import pytest

from sosynth import Workspace, simulation

MARKUP = "<img src=x onerror=alert(1)>"


def client_of(server):
    headers = {"Authorization": f"Bearer {server.token}"}
    return httpx.Client(base_url=server.address, headers=headers, timeout=120, trust_env=False)


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def connect():
    return client_of


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Simulated recordings, from a file named like markup, with an evaluated sample. No test changes it."""
    folder = tmp_path_factory.mktemp("web")
    workspace = Workspace(folder / "workspace")
    workspace.import_files(simulation.write("daily", folder / f"{MARKUP}.csv", 8, 6), "study")
    workspace.declare("mood", "1", definition=MARKUP)
    workspace.generate(dataset="study", name="sample", holdout=0)
    workspace.evaluate("sample", html=folder / "report.html")
    return workspace


@pytest.fixture(scope="session")
def server(study):
    with study.serve(token="a-token") as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with client_of(server) as connected:
        yield connected
