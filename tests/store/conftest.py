from contextlib import ExitStack, closing

import pytest

from sosynth import Workspace
from sosynth.store.remote.endpoint import Endpoint
from sosynth.store.remote.store import RemoteStore
from support.servers import MAKES, running


@pytest.fixture(scope="session")
def lasting(tmp_path_factory):
    """Starts each of the servers that are slow to start once."""
    started = {}
    with ExitStack() as stack:

        def get(make):
            if make not in started:
                started[make] = running(make, tmp_path_factory.mktemp("server"))
                started[make].start()
                stack.callback(started[make].kill)
            return started[make]

        yield get


@pytest.fixture
def start(lasting, tmp_path):
    """Gives an empty server of a make. `other` is Oxigraph's, which is then told nothing of but its URLs."""
    with ExitStack() as stack:

        def empty(make):
            if make in ("oxigraph", "other"):
                server = stack.enter_context(running("oxigraph", tmp_path))
            else:
                server = lasting(make)
                with closing(RemoteStore(Endpoint(server.endpoint, make))) as store:
                    store.drop(server.graphs())
            server.settings = {"endpoint": server.endpoint, "server": make}
            if make == "other":
                paths = {"endpoint": "query", "update_url": "update", "graph_store_url": "store"}
                server.settings |= {name: f"{server.endpoint}/{path}" for name, path in paths.items()}
            return server

        yield empty


@pytest.fixture(params=MAKES)
def server(request, start):
    return start(request.param)


@pytest.fixture(params=["embedded", *MAKES, "other"])
def settings(request, start):
    """What puts a workspace on each store."""
    return {} if request.param == "embedded" else start(request.param).settings


@pytest.fixture
def client(server, tmp_path):
    """Makes workspaces on one server."""
    return lambda name, **more: Workspace(tmp_path / name, **server.settings | more)
