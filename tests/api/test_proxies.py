"""The API behind a proxy's sub-path, from a browser, and with HEAD."""

import pytest
from pydantic import ValidationError

from core.settings import Settings
from tests.client import Api, ok, problem
from tests.servers import Deployment

SHOP = "https://shop.example"
BASKETS = '[["a", "b"]]'


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    settings = {"root_path": "/mine", "cors_origins": "https://other.example, HTTPS://Shop.example:443/"}
    with Deployment(tmp_path_factory.mktemp("proxied"), **settings) as deployment:
        yield deployment


@pytest.mark.parametrize("passed_on", ["", "/mine"])
def test_locations_and_the_reference_keep_the_prefix(proxied, passed_on):
    upload = proxied.api.post(f"{passed_on}/v1/datasets?wait=60", content=BASKETS)
    assert upload.headers["location"] == f"/mine/v1/datasets/{ok(upload)['id']}"
    job = proxied.api.post(f"{passed_on}/v1/jobs", json={"kind": "top_rules", "dataset_id": ok(upload)["id"]})
    assert job.headers["location"] == f"/mine/v1/jobs/{ok(job)['id']}"
    assert ok(proxied.api.get(f"{passed_on}/openapi.json"))["servers"] == [{"url": "/mine"}]


@pytest.mark.parametrize(("header", "prefix"), [("/a/b/", "/a/b"), ("//other.example", ""), ("/../a", "")])
def test_a_proxy_may_name_its_prefix_if_that_is_a_plain_path(local, header, prefix):
    upload = local.post("/v1/datasets", content=BASKETS, headers={"X-Forwarded-Prefix": header})
    assert upload.headers["location"] == f"{prefix}/v1/datasets/{ok(upload)['id']}"
    assert "servers" not in ok(local.get("/openapi.json"))


@pytest.mark.parametrize(("prefix", "path"), [("/a", "/a/v1/jobs"), ("/a", "/v1/jobs"), ("/v1", "/v1/v1/jobs")])
def test_a_prefix_is_no_way_round_the_keys(locked, prefix, path):
    problem(Api(locked.url).get(path, headers={"X-Forwarded-Prefix": prefix}), 401)


def test_head_answers_as_get_does_without_the_body(local):
    mined = local.run("apriori", local.upload(BASKETS), min_count=1)
    export = f"/v1/rulesets/{mined['ruleset_id']}/export?format="
    for path in ("/healthz", "/readyz", "/", "/docs", "/v1/jobs", "/v1/jobs/none", export + "csv", export + "xlsx"):
        head, get = local.head(path), local.get(path)
        assert (head.status_code, head.headers["content-type"]) == (get.status_code, get.headers["content-type"])
        assert get.content and not head.content


def test_a_listed_origin_may_call_and_read_the_headers(proxied):
    asking = {"Origin": SHOP, "Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
    preflight = proxied.api.options("/v1/aliases/a", headers=asking)
    assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (200, SHOP)
    for path, status in [("/v1/jobs", 200), ("/v1/jobs/none", 404)]:
        answer = proxied.api.get(path, headers={"Origin": SHOP})
        assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (status, SHOP)
        assert "Location" in answer.headers["access-control-expose-headers"]


def test_no_other_origin_may(proxied, local):
    for api, origin in [(proxied.api, "https://unlisted.example"), (local, SHOP)]:
        answer = api.get("/v1/jobs", headers={"Origin": origin})
        problem(answer, 403, "foreign_origin")
        assert "access-control-allow-origin" not in answer.headers


@pytest.mark.parametrize("text", ["shop.example", "https://shop.example/cart", "https://*.example"])
def test_what_no_browser_would_send_as_its_origin_is_refused(text):
    with pytest.raises(ValidationError, match="is no origin"):
        Settings(cors_origins=text)
