"""The commands that are clients of a running server."""

import json
from itertools import islice
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from service.cli.batch_file import jobs_of, read_batch, upload_files
from service.cli.client import Client, Json, Stop, connect
from service.cli.display import evaluation_line, rule_row, show_json, show_table, tell
from service.cli.flags import (
    LOCAL_URL,
    AliasName,
    AsJson,
    KeepData,
    Params,
    Top,
    Url,
    given,
    job_params,
    with_reading_flags,
)

app = typer.Typer()
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]
OUTPUT_FORMATS = ("csv", "jsonl", "parquet")


def _run(client: Client, kind: str, file: Path, reading: Json, params: Json) -> Json:
    job = client.run("jobs", {"kind": kind, "dataset_id": client.upload(file, given(reading)), "params": params})
    if job["state"] != "succeeded":
        raise Stop(job["error"]["detail"] if job["error"] else f"The job {job['id']} was cancelled.")
    tell(job["result"]["empty_reason"] or "", job["result"]["warnings"])
    return job


def _report(client: Client, job: Json, top: int, as_json: bool, alias: str | None) -> None:
    result = job["result"]
    if ruleset_id := result.get("ruleset_id"):
        rules = client.call("GET", f"rulesets/{ruleset_id}/rules", limit=top)["rules"]
        shown, rows = {"ruleset_id": ruleset_id, "rules": rules}, list(map(rule_row, rules))
        caption = f"{len(rules):,} of {result['n_rules']:,} rules, stored as {ruleset_id}"
    else:
        rows = list(map(json.loads, islice(client.lines(f"jobs/{job['id']}/output"), top)))
        shown, caption = {"output": rows}, f"The first {len(rows):,} rows of /v1/jobs/{job['id']}/output"
    if as_json:
        show_json(job | shown)
    else:
        show_table(rows, caption)
        for cluster in result.get("clusters", ()):
            show_table([], f"{cluster['name']}: {cluster['description']}")
        if result.get("evaluation"):
            print(evaluation_line(result["evaluation"]))
    if alias:
        client.point_alias(alias, job)


@app.command()
@with_reading_flags
def mine(
    file: File,
    kind: Annotated[
        str | None,
        typer.Option(
            help="By default apriori if a support or count is given, else significant with a target, else top_rules."
        ),
    ] = None,
    min_support: Annotated[float | None, typer.Option(help="A share of the baskets: 0.02 is 2%.")] = None,
    min_count: Annotated[int | None, typer.Option(help="A number of baskets.")] = None,
    min_confidence: Annotated[float | None, typer.Option(help="For apriori.", show_default="0.5")] = None,
    target: Annotated[str | None, typer.Option(help="The column that the rules are about.")] = None,
    param: Params = None,
    alias: AliasName = None,
    top: Top = 20,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
    **reading: Any,
) -> None:
    """Upload a file, find its rules, and show the first."""
    params = job_params(
        param, min_support=min_support, min_count=min_count, min_confidence=min_confidence, target=target
    )
    if not kind:
        has_threshold = params.keys() & {"min_support", "min_count", "min_confidence"}
        kind = "apriori" if has_threshold else "significant" if "target" in params else "top_rules"
    with connect(url, keep_data) as client:
        _report(client, _run(client, kind, file, reading, params), top, as_json, alias)


@app.command()
@with_reading_flags
def train(
    file: File,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    method: Annotated[str | None, typer.Option(show_default="scorecard")] = None,
    folds: Annotated[int | None, typer.Option(help="Also evaluate it, by cross-validation.")] = None,
    param: Params = None,
    alias: AliasName = None,
    top: Top = 30,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
    **reading: Any,
) -> None:
    """Upload a file, and train a classifier on it."""
    params = job_params(param, target=target, method=method, folds=folds)
    with connect(url, keep_data) as client:
        _report(client, _run(client, "train", file, reading, params), top, as_json, alias)


@app.command()
@with_reading_flags
def predict(
    ruleset: Annotated[str, typer.Argument(help="A rule set's id or alias.")],
    file: File,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Save every row: .csv, .jsonl or .parquet.")
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="A column to copy into the output.")] = None,
    threshold: Annotated[float | None, typer.Option(help="Answer the positive class from this score on.")] = None,
    param: Params = None,
    top: Top = 20,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
    **reading: Any,
) -> None:
    """Predict a class, or recommend items, for each row or basket of a file."""
    if output:
        _check_output(output, file)
    params = job_params(param, id_column=id_column, threshold=threshold)
    with connect(url, keep_data) as client:
        described = client.call("GET", f"rulesets/{quote(ruleset, safe='')}")
        job = _run(client, "predict", file, reading, params | {"ruleset_id": described["id"]})
        path, n_rows = f"jobs/{job['id']}/output", job["result"]["n_rows"]
        if output:
            _save(client, path, output)
        rows = [] if output else list(map(json.loads, islice(client.lines(path), None if as_json else top)))
        if as_json:
            show_json(job | {"ruleset_id": described["id"]} | ({} if output else {"predictions": rows}))
        elif output:
            show_table([], f"{n_rows:,} rows were saved in {output}")
        else:
            show_table(rows, f"{len(rows):,} of {n_rows:,} rows" + ". --output saves them all." * (n_rows > top))


def _check_output(output: Path, file: Path) -> None:
    if output.suffix[1:].lower() not in OUTPUT_FORMATS:
        raise typer.BadParameter("its name must end in .csv, .jsonl or .parquet", param_hint="--output")
    if not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    if output.exists() and output.samefile(file):
        raise typer.BadParameter("the predictions would replace the data; give another name", param_hint="--output")


def _save(client: Client, path: str, output: Path) -> None:
    """Whoever reads the file next must not take a part for the whole."""
    partial = output.with_name(f".{output.name}.partial")
    try:
        with client.stream(path, format=output.suffix[1:].lower()) as response, partial.open("wb") as file:
            file.writelines(response.iter_bytes())
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


@app.command()
def submit(
    batch_file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, metavar="BATCH.yaml")],
    alias: AliasName = None,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
) -> None:
    """Run the jobs of a YAML file, and compare them."""
    with connect(url, keep_data) as client:
        request = read_batch(batch_file)
        aliases = [job.pop("alias", alias) for job in jobs_of(request)]
        named = list(filter(None, aliases))
        if named and (request.get("grid") or len(set(map(str, named))) < len(named)):
            raise Stop("An alias names one rule set, and several jobs would have it. Give each job an `alias`.")
        upload_files(request, batch_file.parent, client)
        batch = client.run("batches", request)
        rows = client.call("GET", f"batches/{batch['id']}/summary")["rows"]
        if as_json:
            show_json(batch | {"summary": rows})
        else:
            show_table(rows, f"The batch {batch['id']} {batch['state']}")
        if batch["state"] != "succeeded":
            raise Stop("Not every job succeeded." + " No alias was moved." * bool(named))
        # An empty result stops the command, so those come last.
        for name, job in sorted(
            zip(aliases, batch["jobs"], strict=False), key=lambda pair: not pair[1]["result"].get("n_rules")
        ):
            if name:
                client.point_alias(str(name), job)
