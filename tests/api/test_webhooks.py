"""Webhooks, to receivers that the tests start on loopback."""

import base64
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from core.errors import InvalidInput
from core.webhook import check_url
from tests.client import endless_baskets, ok, problem
from tests.servers import Deployment, eventually

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()
BASKETS = [["a", "b"]]


class Receiver(ThreadingHTTPServer):
    """Answers a path with the statuses that `statuses` lists for it, and then with 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.statuses = {}
        self.calls = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def webhook(self, path, *statuses):
        self.statuses[path] = list(statuses)
        return {"url": f"http://{self.host}{path}", "secret": SECRET}

    def calls_to(self, path):
        return [(headers, body) for called, headers, body in self.calls if called == path]

    def events(self, path):
        """What was sent, once the reference library has verified it."""
        return [Webhook(SECRET).verify(body, headers) for headers, body in self.calls_to(path)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.calls.append((self.path, dict(self.headers), body))
        statuses = self.server.statuses.get(self.path)
        self.send_response(statuses.pop(0) if statuses else 204)
        self.send_header("Location", f"http://{self.server.host}/elsewhere")
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def calling(request, tmp_path_factory, receiver):
    postgres = request.getfixturevalue("postgres") if request.param == "postgres" else None
    receiver.calls.clear()
    with Deployment(tmp_path_factory.mktemp("webhooks"), postgres, webhook_hosts=receiver.host) as deployment:
        yield deployment


def job_body(api, webhook=None, baskets=BASKETS, **fields):
    body = {"kind": "apriori", "dataset_id": api.upload(baskets)["id"], "params": {"min_count": 1}}
    return body | {"webhook": webhook} | fields


def settled(api, resource, entry):
    def status():
        webhook = ok(api.get(f"/v1/{resource}/{entry['id']}"))["webhook"]
        return webhook["state"] in ("delivered", "failed") and webhook

    return eventually(status)


def test_a_job_that_ends_is_announced_once_with_a_valid_signature(calling, receiver):
    api = calling.api
    answer = api.post("/v1/jobs?wait=60", json=job_body(api, receiver.webhook("/job"), name="nightly"))
    job = ok(answer)
    assert settled(api, "jobs", job) == {"state": "delivered", "attempts": 1, "last_error": None}
    [event] = receiver.events("/job")
    assert event["type"] == "job.succeeded"
    assert (event["data"]["id"], event["data"]["ruleset_id"]) == (job["id"], job["result"]["ruleset_id"])

    [(headers, body)] = receiver.calls_to("/job")
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"nightly", b"nightlY"), headers)
    assert SECRET[6:] not in answer.text + calling.server.log.read_text() + calling.host.log.read_text()


def test_a_job_that_fails_or_is_cancelled_is_announced_too(calling, receiver):
    api = calling.api
    failing = job_body(api, receiver.webhook("/failed"), limits={"max_results": 1})
    settled(api, "jobs", ok(api.post("/v1/jobs", json=failing)))
    assert [event["type"] for event in receiver.events("/failed")] == ["job.failed"]

    params = {"min_support": 0.3, "keep": "maximal", "max_length": 9}
    endless = job_body(api, receiver.webhook("/cancelled"), endless_baskets(), kind="itemsets", params=params)
    job = ok(api.post("/v1/jobs", json=endless))
    assert job["webhook"]["state"] == "waiting"
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))
    settled(api, "jobs", job)
    assert [event["type"] for event in receiver.events("/cancelled")] == ["job.cancelled"]


def test_a_batch_is_announced_when_its_last_job_ends(calling, receiver):
    api = calling.api
    body = {"job": job_body(api), "grid": {"min_confidence": [0.1, 0.2, 0.3]}, "webhook": receiver.webhook("/batch")}
    settled(api, "batches", ok(api.post("/v1/batches", json=body)))
    [event] = receiver.events("/batch")
    assert (event["type"], event["data"]["counts"]) == ("batch.succeeded", {"succeeded": 3})


def test_a_redirect_is_not_followed_and_the_same_message_is_sent_again_after_a_restart(calling, receiver):
    api = calling.api
    job = ok(api.post("/v1/jobs", json=job_body(api, receiver.webhook("/retried", 307))))
    eventually(lambda: ok(api.get(f"/v1/jobs/{job['id']}"))["webhook"]["last_error"])
    calling.host.stop(signal.SIGKILL)
    assert len(receiver.calls_to("/retried")) == 1
    calling.host.start()
    calling.wait()
    assert settled(api, "jobs", job)["state"] == "delivered"
    first, second = receiver.events("/retried")
    assert first == second
    assert len({headers["webhook-id"] for headers, _ in receiver.calls_to("/retried")}) == 1
    assert receiver.calls_to("/elsewhere") == []


def test_a_receiver_that_says_gone_is_not_called_again(calling, receiver):
    job = ok(calling.api.post("/v1/jobs", json=job_body(calling.api, receiver.webhook("/gone", 410))))
    status = settled(calling.api, "jobs", job)
    assert status == {"state": "failed", "attempts": 1, "last_error": "The receiver answered 410."}


def test_a_weak_secret_is_refused_and_not_repeated(calling, receiver):
    webhook = receiver.webhook("/weak") | {"secret": "whsec_c2hvcnQ="}
    assert "c2hvcnQ" not in problem(calling.api.post("/v1/jobs", json=job_body(calling.api, webhook)), 422)


def test_by_default_no_host_is_allowed(local, receiver):
    webhook = receiver.webhook("/never")
    problem(local.post("/v1/jobs", json=job_body(local, webhook)), 422, "webhook_not_allowed")
    problem(local.post("/v1/batches", json={"jobs": [job_body(local)], "webhook": webhook}), 422, "webhook_not_allowed")


@pytest.mark.parametrize(
    "url",
    [
        "http://app.example:81/",
        "http://app.example.other.example/",
        "http://app.example@other.example/",
        "http://app.example\\@other.example/",
        "http://other.example/app.example",
        "http://other.example#app.example",
        "ftp://app.example/",
        "http://app.example/\r\nHost: other.example",
    ],
)
def test_a_url_that_only_looks_like_a_listed_host_is_refused(url):
    check_url("http://APP.example/hook?a=1", ["app.example:80"])
    with pytest.raises(InvalidInput):
        check_url(url, ["app.example:80"])
