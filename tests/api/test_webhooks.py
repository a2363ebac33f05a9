"""Webhooks, to receivers that the tests start on loopback."""

import signal

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from core.errors import InvalidInput
from core.webhook import check_url
from tests.client import endless_baskets, ok, problem
from tests.servers import eventually
from tests.webhook_receiver import SECRET

BASKETS = [["a", "b"]]


@pytest.fixture(autouse=True)
def forget_earlier_calls(receiver):
    receiver.calls.clear()


def job_body(api, webhook=None, baskets=BASKETS, **fields):
    body = {"kind": "apriori", "dataset_id": api.upload(baskets)["id"], "params": {"min_count": 1}}
    return body | {"webhook": webhook} | fields


def settled(api, resource, entry):
    def status():
        webhook = ok(api.get(f"/v1/{resource}/{entry['id']}"))["webhook"]
        return webhook["state"] in ("delivered", "failed") and webhook

    return eventually(status)


def test_a_job_that_ends_is_announced_once_with_a_valid_signature(deployment, receiver):
    api = deployment.api
    answer = api.post("/v1/jobs?wait=60", json=job_body(api, receiver.webhook("/job"), name="nightly"))
    job = ok(answer)
    assert settled(api, "jobs", job) == {"state": "delivered", "attempts": 1, "last_error": None}
    [event] = receiver.events("/job")
    assert event["type"] == "job.succeeded"
    assert (event["data"]["id"], event["data"]["ruleset_id"]) == (job["id"], job["result"]["ruleset_id"])

    [(headers, body)] = receiver.calls_to("/job")
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(body.replace(b"nightly", b"nightlY"), headers)
    assert SECRET[6:] not in answer.text + deployment.server.log.read_text() + deployment.host.log.read_text()


def test_a_job_that_fails_or_is_cancelled_is_announced_too(deployment, receiver):
    api = deployment.api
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


def test_a_batch_is_announced_when_its_last_job_ends(deployment, receiver):
    api = deployment.api
    body = {"job": job_body(api), "grid": {"min_confidence": [0.1, 0.2, 0.3]}, "webhook": receiver.webhook("/batch")}
    settled(api, "batches", ok(api.post("/v1/batches", json=body)))
    [event] = receiver.events("/batch")
    assert (event["type"], event["data"]["counts"]) == ("batch.succeeded", {"succeeded": 3})


def test_a_redirect_is_not_followed_and_the_same_message_is_sent_again_after_a_restart(distributed, receiver):
    api = distributed.api
    job = ok(api.post("/v1/jobs", json=job_body(api, receiver.webhook("/retried", 307))))
    eventually(lambda: ok(api.get(f"/v1/jobs/{job['id']}"))["webhook"]["last_error"])
    distributed.host.stop(signal.SIGKILL)
    assert len(receiver.calls_to("/retried")) == 1
    distributed.host.start()
    distributed.wait(n_workers=1)
    assert settled(api, "jobs", job)["state"] == "delivered"
    first, second = receiver.events("/retried")
    assert first == second
    assert len({headers["webhook-id"] for headers, _ in receiver.calls_to("/retried")}) == 1
    assert receiver.calls_to("/elsewhere") == []


def test_a_receiver_that_says_gone_is_not_called_again(deployment, receiver):
    job = ok(deployment.api.post("/v1/jobs", json=job_body(deployment.api, receiver.webhook("/gone", 410))))
    status = settled(deployment.api, "jobs", job)
    assert status == {"state": "failed", "attempts": 1, "last_error": "The receiver answered 410."}


def test_a_weak_secret_is_refused_and_not_repeated(deployment, receiver):
    webhook = receiver.webhook("/weak") | {"secret": "whsec_c2hvcnQ="}
    assert "c2hvcnQ" not in problem(deployment.api.post("/v1/jobs", json=job_body(deployment.api, webhook)), 422)


def test_by_default_no_host_is_allowed(locked, receiver):
    api = locked.api
    webhook = receiver.webhook("/never")
    problem(api.post("/v1/jobs", json=job_body(api, webhook)), 422, "webhook_not_allowed")
    problem(api.post("/v1/batches", json={"jobs": [job_body(api)], "webhook": webhook}), 422, "webhook_not_allowed")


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
