"""Where people deploy it: behind PgBouncer, with TLS to Redis, in containers, and with wrong settings."""

import os
import subprocess
import sys
import uuid

import psycopg
import pytest

from core import kernel_cache
from core.jobs.examples import customers_csv
from core.machine import available_memory, available_threads
from core.settings import Settings
from tests.client import ok
from tests.servers import RULEMINE, Deployment, PgBouncer, Redis, clean_environment, free_port, program
from worker.broker import Broker


def test_jobs_run_behind_pgbouncer_in_transaction_mode(tmp_path, postgres):
    bouncer = PgBouncer(postgres)
    try:
        with Deployment(tmp_path, bouncer) as deployment:
            api = deployment.api
            job = {
                "kind": "significant",
                "dataset_id": api.upload(customers_csv())["id"],
                "params": {"target": "churned"},
            }
            batch = api.finish(
                "batches", ok(api.post("/v1/batches", json={"job": job, "grid": {"shards": [1, 2] * 6}}))
            )
            assert [(job["state"], job["attempt"]) for job in batch["jobs"]] == [("succeeded", 1)] * 12
            assert api.rules(batch["jobs"][0]["result"])
    finally:
        bouncer.process.stop()


def is_up(broker_url):
    broker = Broker(Settings(broker_url=broker_url))
    try:
        return broker.is_up()
    finally:
        broker.close()


def test_the_certificate_of_redis_is_verified_unless_that_is_turned_off(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    make = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate]
    subprocess.run(make + names, check=True, capture_output=True)
    tls = ["--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"]
    server = Redis(tmp_path, *tls)
    try:
        assert is_up(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
        assert not is_up(f"rediss://localhost:{port}/0")
        assert not is_up(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")  # not the name that it is for
        assert is_up(f"rediss://localhost:{port}/0?ssl_cert_reqs=none")
    finally:
        server.process.stop()


def test_another_programs_celery_settings_are_ignored(monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    assert is_up("memory://")


def container(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return available_threads(root), available_memory(root)


def test_a_containers_limits_count_in_both_versions_of_control_groups(tmp_path):
    version_2 = {
        "proc/self/cgroup": "0::/pod/app",
        "sys/fs/cgroup/pod/app/cpu.max": "50000 100000",
        "sys/fs/cgroup/pod/app/memory.max": "max",
        "sys/fs/cgroup/pod/memory.max": str(1 << 28),
    }
    version_1 = {
        "proc/self/cgroup": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "100000",
        "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": str(1 << 28),
    }
    unlimited = version_1 | {
        "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": str(1 << 62),
    }
    assert container(tmp_path / "2", version_2) == container(tmp_path / "1", version_1) == (1, 1 << 28)
    assert container(tmp_path / "unlimited", unlimited) == container(tmp_path / "none", {})


@pytest.fixture
def unwritable(tmp_path):
    """Not even root can make a folder below a file."""
    (tmp_path / "file").touch()
    return tmp_path / "file" / "folder"


def test_kernels_run_where_neither_their_cache_nor_the_home_can_be_written(tmp_path, unwritable):
    folders = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(unwritable)) | {"TMPDIR": str(tmp_path)}
    (tmp_path / "double.py").write_text(
        "from core.kernels import kernel\n@kernel\ndef double(x): return 2 * x\nprint(double(4))"
    )
    output = subprocess.check_output([sys.executable, tmp_path / "double.py"], env=os.environ | folders, text=True)
    assert output == "8\n"
    assert list(tmp_path.glob("rulemine-kernels-*/**/double*.nbi"))


def test_a_temporary_folder_that_others_can_write_is_not_used_for_kernels(tmp_path, unwritable, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(unwritable))
    monkeypatch.setattr(kernel_cache.tempfile, "gettempdir", lambda: str(tmp_path))
    kernel_cache.writable_folder(unwritable).parent.chmod(0o777)
    assert kernel_cache.writable_folder(unwritable) is None


def refusal(tmp_path, command, **settings):
    arguments = [RULEMINE, command, *(["--port", "0"] if command == "serve" else [])]
    ended = subprocess.run(
        arguments, env=clean_environment(**settings), cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 1 and "Traceback" not in ended.stderr, ended.stderr
    return ended.stderr


@pytest.mark.parametrize("command", ["migrate", pytest.param("serve", marks=pytest.mark.long)])
def test_a_database_that_cannot_be_used_gets_a_message(tmp_path, postgres, command):
    assert "must look like" in refusal(tmp_path, command, database_url="postgresql://user@127.0.0.1:port/name")

    (tmp_path / "damaged.db").write_text("This is no database. " * 100)
    assert "damaged" in refusal(tmp_path, command, database_url="sqlite:///damaged.db")

    url, role = postgres.new_database(), f"role_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    assert "needs the right" in refusal(tmp_path, command, database_url=url.replace("postgres@", f"{role}@"))


def test_a_broker_that_is_no_url_gets_a_message(tmp_path):
    assert "RULEMINE_BROKER_URL must look like" in refusal(tmp_path, "serve", broker_url="localhost:6379")
