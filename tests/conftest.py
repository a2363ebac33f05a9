import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.client import Api, ok
from tests.servers import Deployment, Postgres
from tests.webhook_receiver import Receiver

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"
SESSION_DEPLOYMENTS = {"embedded", "distributed", "deployment", "locked"}
SLOW_FIXTURES = SESSION_DEPLOYMENTS | {"shared", "postgres", "database_url"}
SLOW_FOLDERS = {"api", "clients", "deployment"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        # A group runs in one process, so that its servers are started once.
        shares_servers = SESSION_DEPLOYMENTS.intersection(item.fixturenames)
        item.add_marker(pytest.mark.xdist_group("servers" if shares_servers else item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Nothing may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared():
    """Public data sets, and other programs' results on them. They are not part of the project."""
    return (
        SHARED if (SHARED / "reference").is_dir() else pytest.skip("the public data sets are not beside this checkout")
    )


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory, receiver):
    with Deployment(tmp_path_factory.mktemp("embedded"), webhook_hosts=receiver.host) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres, receiver):
    with Deployment(tmp_path_factory.mktemp("distributed"), postgres, webhook_hosts=receiver.host) as deployment:
        yield deployment


LOW_LIMITS = {
    "max_requests_per_second": 150,
    "max_queue_length": 3,
    "max_decompressed_bytes": 10**6,
    "max_upload_bytes": 3 * 10**8,
}


@pytest.fixture(scope="session")
def locked(tmp_path_factory):
    """With keys, and with limits that a test can reach."""
    with Deployment(tmp_path_factory.mktemp("locked"), **LOW_LIMITS) as deployment:
        deployment.keys = {scope: deployment.add_key(scope, scope) for scope in ("read", "predict", "write")}
        # This one is made by the command, so that the command is tested too.
        deployment.keys["gone"] = deployment.run("keys", "create", "gone", "--scope", "write").stdout.strip()
        deployment.api = Api(deployment.url, deployment.keys["write"])
        ok(Api(deployment.url, deployment.keys["gone"]).get("/v1/jobs"))
        deployment.run("keys", "revoke", "gone")
        yield deployment


@pytest.fixture(params=["embedded", "distributed"])
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(deployment):
    """Each deployment's API in turn."""
    return deployment.api


@pytest.fixture
def local(embedded):
    """The embedded API alone, for what no database can change."""
    return embedded.api


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'test.db'}"
    return request.getfixturevalue("postgres").new_database()
