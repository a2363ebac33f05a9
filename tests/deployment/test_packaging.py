"""The ways to start the product: the demo, a wheel, and the commands of docker-compose.yml."""

import json
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

from tests.client import Api, ok
from tests.servers import RULEMINE, Deployment, Process, Redis, clean_environment, free_port, program

ROOT = Path(__file__).parents[2]


def test_the_demo_prints_curl_lines_that_work(tmp_path):
    curl = program("curl")
    with Deployment(tmp_path, arguments=["--demo"]) as deployment:
        lines = deployment.server.wait_for(lambda: re.findall(r"  curl (.*)", deployment.server.log.read_text()))
        answers = [
            json.loads(subprocess.check_output([curl, "-sf", "--noproxy", "*", *shlex.split(line)])) for line in lines
        ]
    assert len(answers[0]["rules"]) == 3
    assert {entry["item"] for entry in answers[1]["results"][0]["items"][:2]} == {"tomato sauce", "red wine"}


def test_a_worker_without_a_broker_says_what_it_needs(embedded):
    refused = embedded.run("worker", check=False)
    assert refused.returncode == 1 and "RULEMINE_BROKER_URL" in refused.stderr


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [
        path
        for package in ("rulemine", "core", "service", "worker", "migrations")
        for path in (ROOT / package).rglob("*")
    ]
    expected = {str(path.relative_to(ROOT)) for path in files if path.is_file() and "__pycache__" not in path.parts}
    assert {name for name in packed if ".dist-info" not in name} == expected


def compose_services():
    return yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_docker_compose_accepts_the_file():
    command = [program("docker-compose"), "-f", ROOT / "docker-compose.yml", "config", "--format", "json"]
    config = json.loads(subprocess.check_output(command, env=clean_environment() | {"POSTGRES_PASSWORD": "x"}))
    assert [name for name, service in config["services"].items() if "ports" in service] == ["api"]
    assert subprocess.run(command, env=clean_environment() | {"POSTGRES_PASSWORD": ""}, capture_output=True).returncode


def test_the_commands_of_docker_compose_run_the_main_job(tmp_path, postgres):
    """With no Docker engine: the same commands and variables, with loopback for the containers' addresses."""
    services, redis, port = compose_services(), Redis(tmp_path), free_port()
    addresses = {"RULEMINE_DATABASE_URL": postgres.new_database(), "RULEMINE_BROKER_URL": redis.url}

    def native(name):
        command = [
            part.replace("0.0.0.0", "127.0.0.1").replace("8000", str(port)) for part in services[name]["command"]
        ]
        environment = services[name]["environment"]
        assert addresses.keys() <= environment.keys()
        return Process(
            [RULEMINE, *command], tmp_path / f"{name}.log", env=clean_environment() | environment | addresses
        )

    processes = [redis.process]
    try:
        assert native("migrate").popen.wait() == 0
        manual = (ROOT / "docs/how-to/operator.md").read_text()
        first_step = re.search(r"docker compose run --rm api (keys .*)", manual)[1]
        key = subprocess.check_output([RULEMINE, *first_step.split()], env=clean_environment() | addresses, text=True)
        processes += [native("worker"), native("api")]
        api = Api(f"http://127.0.0.1:{port}", key.strip())
        processes[-1].wait_for(lambda: api.get("/readyz").is_success)
        health_check = json.loads(
            re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", (ROOT / "Dockerfile").read_text(), re.S)[1]
        )
        subprocess.run([sys.executable, *(part.replace("8000", str(port)) for part in health_check[1:])], check=True)
        assert api.run("apriori", api.upload([["a", "b"]]), min_count=1)["n_rules"] == 2
        assert ok(api.get("/readyz")) == {"status": "ok", "database": "ok", "broker": "ok", "workers": 1}
    finally:
        for process in reversed(processes):
            process.stop()
