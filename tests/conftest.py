import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.servers import Deployment, Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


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
def embedded(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("embedded")) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def distributed(tmp_path_factory, postgres):
    with Deployment(tmp_path_factory.mktemp("distributed"), postgres) as deployment:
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
