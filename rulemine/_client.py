"""The client of a rulemine server. The command line is built on it too."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self

from core.errors import Conflict, InvalidInput, RulemineError, TooLarge, quote
from core.plain_values import is_collection, plain_basket, plain_baskets, plain_parameter, plain_rows, records_of
from rulemine._display import printable
from rulemine._http import Connection, Json, error_from_problem, route
from rulemine._progress import ReportProgress, progress_bar
from rulemine._upload_files import dataset_file, ruleset_file

Reference = str | Mapping[str, Any]
"""An id, or an answer of the server's that holds it. For a rule set, an alias will also do."""

Resource = Literal["dataset", "job", "ruleset"]

ID_PREFIXES = {"dataset": "ds_", "job": "job_", "ruleset": "rs_"}
ID_PARAMETERS: dict[str, Resource] = {"ruleset_id": "ruleset", "compare_with": "ruleset", "table_id": "dataset"}
UNFINISHED_STATES = ("queued", "running")
MAX_RULES_PER_PAGE = 1000
ROWS_PER_REQUEST = 2000  # The server's default limits allow 10,000 rows, and 8 kB for each of these 2,000.

# How long the server may hold a request for something that has not ended. This is how often the bar moves.
POLL_SECONDS = {"jobs": 0.5, "batches": 2, "datasets": 10}


class Client:
    """A connection to a rulemine server, such as `Client("http://127.0.0.1:8000")`.

    `key` is an API key, by default that in RULEMINE_API_KEY. `progress=False` hides the progress bars.

    Answers are the API's JSON, as dicts and lists. Wherever a data set, a job or a rule set is wanted, give its id or
    an answer that holds it; a job stands for the rule set that it made. Whatever the server refuses is raised as the
    RulemineError that the library raises for it. Once the server has answered, a request that finds it away or busy
    is tried again for a minute. Threads may share a client.
    """

    def __init__(self, url: str, key: str | None = None, *, progress: bool = True) -> None:
        if key is None:
            key = os.environ.get("RULEMINE_API_KEY", "")
        self._connection = Connection(url, key.strip())
        self._shows_progress = progress

    def __repr__(self) -> str:
        url = self._connection.url.copy_with(userinfo=b"")
        return f"Client({str(url)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. What is stored on the server stays, and its jobs run on."""
        self._connection.close()

    def upload(self, data: Any, /, name: str | None = None, **read_options: Any) -> Json:
        """Store data on the server, and return the data set once it has been read.

        `data` and the options are those of `rulemine.read`: a path, a polars or pandas frame, lists of items or a
        sparse matrix. `name` is for your own use, and is by default the file's.
        """
        if name is None and isinstance(data, str | os.PathLike):
            name = printable(Path(data).name)
        with progress_bar(self._shows_progress) as report:
            file, options = dataset_file(data, read_options)
            report_sent = partial(report, printable(f"sending {name or 'the data'}"))
            with file:
                dataset = self._connection.send_file("datasets", file, report_sent, options | {"name": name})
            report("reading", 0)
            return self._wait_until_read(dataset)

    def run(
        self, kind: str, dataset: Reference, *, wait: bool = True, limits: Json | None = None, **params: Any
    ) -> Json:
        """Run a job with these parameters, and return it once it has succeeded, as the method `wait` does.

        With `wait=False` the job is returned as soon as it is queued.
        """
        job = self._submit(kind, dataset, params, limits)
        return self.wait(job) if wait else job

    def wait(self, job: Reference) -> Json:
        """Return the job, with its `result`, once it has succeeded. If it fails, its error is raised.

        Ctrl-C cancels the job.
        """
        ended = self._wait_until_ended("jobs", _id_of(job, "job"))
        if ended["state"] == "succeeded":
            return ended
        if ended["error"]:
            raise error_from_problem(ended["error"])
        raise Conflict("cancelled", f"The job {ended['id']} was cancelled.")

    def rules(self, ruleset: Reference, *, limit: int | None = None, **query: Any) -> list[Json]:
        """A rule set's rules: all of them, or the first `limit`.

        The query takes the filters and the order of GET /rules, such as `min_lift=2, sort="-lift"`.
        """
        # The alias is resolved once, since it may move between two pages.
        ruleset_id = self._describe_ruleset(ruleset)["id"]
        rules: list[Json] = []
        while True:
            page_size = MAX_RULES_PER_PAGE
            if limit is not None:
                page_size = min(page_size, limit - len(rules))
            page = self._connection.get(route("rulesets", ruleset_id, "rules"), query | {"limit": page_size})
            rules += page["rules"]
            if page["next_cursor"] is None or len(rules) == limit:
                return rules
            query["cursor"] = page["next_cursor"]

    def output(self, job: Reference, *, limit: int | None = None) -> list[Json]:
        """The rows of the table that a job made, such as its itemsets: all of them, or the first `limit`."""
        with self._connection.stream(route("jobs", _id_of(job, "job"), "output")) as response:
            lines = _split_lines(response.iter_text())
            return [json.loads(line) for line in islice(lines, limit)]

    def predict(self, ruleset: Reference, rows: Any, threshold: float | None = None) -> list[Json]:
        """A classifier's prediction for each row: a frame, or dicts of raw values by column.

        A classifier that was trained on order lines takes lists of items instead.
        """
        records = records_of(rows)
        values: list[Any]
        if records and is_collection(records[0]):
            field = "baskets"
            values = plain_baskets(records)
        else:
            field = "rows"
            values = plain_rows(records)
        answers = self._post_in_chunks(ruleset, "predict", field, values, {"threshold": threshold})
        return [prediction for answer in answers for prediction in answer["predictions"]]

    def recommend(
        self,
        ruleset: Reference,
        baskets: Iterable[Iterable[Any]],
        *,
        limit: int = 5,
        by: str = "confidence",
        exclude: Iterable[Any] = (),
        allow: Iterable[Any] | None = None,
        fill: Literal["popular"] | None = None,
    ) -> list[Json]:
        """For each basket, the items that it lacks, the best first, with the rules that led to them."""
        options = {"limit": limit, "by": by, "exclude": plain_basket(exclude), "fill": fill}
        if allow is not None:
            options["allow"] = plain_basket(allow)
        answers = self._post_in_chunks(ruleset, "recommend", "baskets", plain_baskets(baskets), options)
        return [result for answer in answers for result in answer["results"]]

    def publish(self, rules: Any, alias: str) -> Json:
        """Store rules on the server and point an alias at them. The answer is the alias, with its `ruleset_id`.

        `rules` is a local rule set, a fitted RuleClassifier, or the path of a .rulemine file. It may also be a job or
        a rule set as the server described it, and then only the alias moves.
        """
        if isinstance(rules, Mapping):
            return self._point_alias(alias, _id_of(rules, "ruleset"))

        with progress_bar(self._shows_progress) as report, ruleset_file(rules) as file:
            stored = self._connection.send_file("rulesets", file, partial(report, "sending the rules"))
        try:
            return self._point_alias(alias, stored["id"])
        except RulemineError:
            # The caller never learns this id. If the alias did move, the server refuses the deletion.
            self._connection.clean_up("DELETE", route("rulesets", stored["id"]))
            raise

    def download(self, ruleset: Reference, format: str = "rulemine", **query: Any) -> bytes:
        """A rule set as a file in one of the export formats. `rulemine.load` opens the default one."""
        path = route("rulesets", _id_of(ruleset, "ruleset"), "export")
        with self._connection.stream(path, query | {"format": format}) as response:
            return response.read()

    def _describe_ruleset(self, ruleset: Reference) -> Json:
        return self._connection.get(route("rulesets", _id_of(ruleset, "ruleset")))

    def _point_alias(self, alias: str, ruleset_id: str) -> Json:
        return self._connection.send_json("PUT", route("aliases", alias), {"ruleset_id": ruleset_id})

    def _submit(self, kind: str, dataset: Reference, params: Json, limits: Json | None = None) -> Json:
        for name, resource in ID_PARAMETERS.items():
            if isinstance(params.get(name), Mapping):
                params = params | {name: _id_of(params[name], resource)}
        if isinstance(params.get("dataset_ids"), list | tuple):
            params = params | {"dataset_ids": [_id_of(each, "dataset") for each in params["dataset_ids"]]}
        request = {
            "kind": kind,
            "dataset_id": _id_of(dataset, "dataset"),
            "params": plain_parameter(params),
            "limits": limits or {},
        }
        return self._connection.send_json("POST", "jobs", request)

    def _wait_until_read(self, dataset: Json) -> Json:
        """The data set once it is ready. Otherwise it is deleted, since the caller never learns its id."""
        path = route("datasets", dataset["id"])
        try:
            while dataset["state"] == "reading":
                dataset = self._connection.get(path, {"wait": POLL_SECONDS["datasets"]})
            if dataset["error"]:
                raise error_from_problem(dataset["error"])
        except (RulemineError, KeyboardInterrupt):
            self._connection.clean_up("DELETE", path)
            raise
        return dataset

    def _wait_until_ended(self, resource: Literal["jobs", "batches"], entry_id: str) -> Json:
        """A job or a batch once it has ended, in whatever way. Ctrl-C cancels it."""
        try:
            with progress_bar(self._shows_progress) as report:
                report("queued", 0)
                while True:
                    entry = self._connection.get(route(resource, entry_id), {"wait": POLL_SECONDS[resource]})
                    if entry["state"] not in UNFINISHED_STATES:
                        return entry
                    _report_progress(entry, report)
        except KeyboardInterrupt:
            self._connection.clean_up("POST", route(resource, entry_id, "cancel"))
            raise

    def _post_in_chunks(
        self, ruleset: Reference, action: str, field: str, values: list[Any], options: Json
    ) -> list[Json]:
        """The answers to as many requests as the values need. Each sends some of them as `field`, with the options."""
        ruleset_id = _id_of(ruleset, "ruleset")
        answers = []
        chunk_size = ROWS_PER_REQUEST
        n_answered = 0
        with progress_bar(self._shows_progress) as report:
            while n_answered < len(values):
                report(f"sending {field}", n_answered / len(values))
                chunk = values[n_answered : n_answered + chunk_size]
                path = route("rulesets", ruleset_id, action)
                try:
                    answer = self._connection.send_json("POST", path, options | {field: chunk})
                except TooLarge:
                    # A server does not publish its limits, so they are found by trying.
                    if len(chunk) == 1:
                        raise
                    chunk_size = len(chunk) // 2
                    continue
                answers.append(answer)
                n_answered += len(chunk)
                ruleset_id = answer["ruleset_id"]  # One rule set answers every chunk, even if the alias moves.
        return answers


def _id_of(reference: Reference, resource: Resource) -> str:
    """The id of a data set, a job or a rule set, from itself or from an answer that holds it.

    >>> job = {"id": "job_1", "dataset_id": "ds_2", "result": {"ruleset_id": "rs_3"}}
    >>> _id_of(job, "job"), _id_of(job, "dataset"), _id_of(job, "ruleset"), _id_of("shop", "ruleset")
    ('job_1', 'ds_2', 'rs_3', 'shop')
    """
    field = f"{resource}_id"
    if isinstance(reference, str):
        return reference
    if not isinstance(reference, Mapping):
        raise InvalidInput(
            "invalid_parameter",
            f"A {type(reference).__name__} is no {field}. Give an id, or what `upload`, `run` or `publish` returned.",
        )

    own_id = reference.get("id", "")
    if own_id.startswith(ID_PREFIXES[resource]):
        return own_id
    result = reference.get("result") or {}
    held_id = result.get(field) or reference.get(field)  # a job stands for the data set that it made, if it made one
    if held_id:
        return held_id
    if reference.get("state") in UNFINISHED_STATES:
        raise Conflict("not_finished", f"The job {own_id} had not ended. Give what `wait` returns for it.")
    raise InvalidInput("invalid_parameter", f"{quote(own_id or reference)} has no {field}.")


def _report_progress(entry: Json, report: ReportProgress) -> None:
    """A job has a stage and a fraction, and a batch has the number of its jobs in each state."""
    if entry.get("progress"):
        report(entry["progress"]["stage"], entry["progress"]["fraction"])
    elif entry.get("counts"):
        n_ended = sum(count for state, count in entry["counts"].items() if state not in UNFINISHED_STATES)
        report("jobs", n_ended / len(entry["jobs"]))


def _split_lines(texts: Iterable[str]) -> Iterator[str]:
    """Split at line feeds alone. httpx's `iter_lines` also splits at characters that an item may hold."""
    unfinished_line = ""
    for text in texts:
        *lines, unfinished_line = (unfinished_line + text).split("\n")
        yield from lines
