"""Small predictions and recommendations are answered without a thread, and give the answers that a thread gives.

The app runs in the test's own process, on the embedded deployment's database, so that its threads can be counted.
"""

import asyncio
import json

import httpx
import pytest
from fastapi import FastAPI

from core.jobs.examples import customers_csv, orders_csv
from core.rules import picking
from core.settings import Settings
from service import problems
from service.app import create_app
from service.context import Service
from service.routes import serving
from service.routing import make_router
from tests.client import ok, problem

ROW = {"plan": "monthly", "months": 3, "calls": "x"}
BODIES = [
    {"rows": [ROW]},
    {"rows": [ROW, {}], "threshold": 0.9},
    {"rows": [ROW], "strict": True},
    {"rows": []},
    {"baskets": [["pasta", "parmesan", "nothing"]]},
    {"baskets": [["jam"], []], "by": "lift", "limit": 7, "fill": "popular", "exclude": ["milk"]},
    {"baskets": [["jam"]], "by": "nothing"},
]
INVALID_BODIES = ["", "{", "null", "[]", '"rows"', "7", "{}", '{"rows": [], "baskets": []}', '{"baskets": [[["jam"]]]}']


class Caller:
    """Sends requests to an app in this process."""

    def __init__(self, app, runner):
        self._client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
        self._runner = runner

    def request(self, method, path, **options):
        return self._runner.run(self._client.request(method, path, **options))

    def post(self, path, **options):
        return self.request("POST", path, **options)


@pytest.fixture(scope="module")
def paths(embedded):
    """The path of each route, for a rule set that suits it."""
    api = embedded.api
    orders = api.upload(orders_csv(), basket_column="order", item_column="product")
    rules = api.run("apriori", orders, min_support=0.02)
    classifier = api.run("train", api.upload(customers_csv()), target="churned", method="cba")
    return {
        "recommend": f"/v1/rulesets/{rules['ruleset_id']}/recommend",
        "predict": f"/v1/rulesets/{classifier['ruleset_id']}/predict",
    }


@pytest.fixture
def service(embedded):
    """One whose cache is empty."""
    service = Service(Settings(database_url=embedded.database_url))
    yield service
    service.broker.close()
    service.whole_db.close()


@pytest.fixture
def runner():
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture
def caller(service, runner):
    return Caller(create_app(service), runner)


@pytest.fixture
def thread_calls(monkeypatch):
    """A list that grows whenever an answer is left to a thread."""
    calls = []
    run_in_threadpool = serving.run_in_threadpool

    def recording(function, *arguments):
        calls.append(function)
        return run_in_threadpool(function, *arguments)

    monkeypatch.setattr(serving, "run_in_threadpool", recording)
    return calls


@pytest.mark.parametrize(("verb", "field", "row"), [("predict", "rows", ROW), ("recommend", "baskets", ["pasta"])])
def test_only_a_small_request_for_cached_rules_goes_without_a_thread(caller, paths, thread_calls, verb, field, row):
    def uses_thread(n_rows, n_spaces=0):
        thread_calls.clear()
        body = json.dumps({field: [row] * n_rows}) + " " * n_spaces
        ok(caller.post(paths[verb], content=body))
        return bool(thread_calls)

    assert uses_thread(n_rows=1)  # nothing is cached yet
    assert not uses_thread(n_rows=1)
    assert not uses_thread(n_rows=serving.MAX_ROWS_WITHOUT_THREAD)
    assert uses_thread(n_rows=serving.MAX_ROWS_WITHOUT_THREAD + 1)
    assert uses_thread(n_rows=1, n_spaces=serving.MAX_BYTES_WITHOUT_THREAD)


def test_the_answers_are_the_same_with_and_without_a_thread(caller, paths, thread_calls):
    padding = " " * serving.MAX_BYTES_WITHOUT_THREAD
    for path in paths.values():
        statuses = set()
        for body in BODIES:
            thread_calls.clear()
            with_thread = caller.post(path, content=json.dumps(body) + padding)
            n_calls_with_thread = len(thread_calls)
            thread_calls.clear()
            without_thread = caller.post(path, content=json.dumps(body))
            if with_thread.status_code == 200:  # an error may need a thread to be found
                assert (n_calls_with_thread, len(thread_calls)) == (1, 0)
            assert (without_thread.status_code, without_thread.text) == (with_thread.status_code, with_thread.text)
            statuses.add(without_thread.status_code)
        assert statuses == {200, 422}


@pytest.mark.parametrize("verb", ["predict", "recommend"])
def test_a_wrong_request_is_refused_as_an_ordinary_route_refuses_it(caller, service, runner, verb):
    model = serving.PredictRequest if verb == "predict" else serving.RecommendRequest
    router = make_router("/v1/rulesets", "rulesets")

    @router.post("/{ruleset_id}/" + verb)
    def ordinary_route(ruleset_id: str, body: model): ...

    ordinary_app = FastAPI()
    ordinary_app.state.service = service
    ordinary_app.include_router(router)
    problems.install(ordinary_app)
    ordinary = Caller(ordinary_app, runner)

    path = f"/v1/rulesets/nothing/{verb}"
    valid_body = '{"baskets": []}'
    requests = [("POST", path, body) for body in INVALID_BODIES]
    requests.append(("POST", f"{path}?junk=1", valid_body))
    requests.append(("POST", f"/v1/rulesets/%00/{verb}", valid_body))
    requests.append(("GET", path, ""))
    for method, url, body in requests:
        expected = ordinary.request(method, url, content=body)
        assert expected.status_code in (404, 405, 422)
        assert caller.request(method, url, content=body).json() == expected.json()
    assert "nothing" in problem(caller.post(path, content=valid_body), 404)


def test_a_long_search_moves_to_a_thread_and_gives_the_same_answer(caller, paths, thread_calls, monkeypatch):
    body = {"baskets": [["pasta", "parmesan", "jam"]]}
    ok(caller.post(paths["recommend"], json=body))
    thread_calls.clear()
    without_thread = ok(caller.post(paths["recommend"], json=body))
    assert without_thread["results"][0]["items"] and not thread_calls
    monkeypatch.setattr(picking, "MAX_NONBLOCKING_STEPS", 2)
    assert ok(caller.post(paths["recommend"], json=body)) == without_thread
    assert len(thread_calls) == 1
