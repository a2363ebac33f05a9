"""The commands that are clients of a running server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rulemine._display import monitoring_lines, output_row, rule_row, sentence_lines
from rulemine._http import Json
from service.cli.batch_file import pop_aliases, read_batch, upload_files
from service.cli.client import CommandClient, connect
from service.cli.display import print_evaluation, print_json, print_line, print_message, print_table
from service.cli.exits import CommandError, ExitCode
from service.cli.flags import (
    LOCAL_URL,
    AliasName,
    AsJson,
    InputFile,
    KeepData,
    Params,
    Top,
    Url,
    job_params,
    with_read_option_flags,
)
from service.cli.history import AppendTo, KeepBy, KeepDays, RowId, history_from_flags, upload
from service.cli.promotion import JUDGES, Promotion, decide_promotion

app = typer.Typer()

OUTPUT_FORMATS = ("csv", "jsonl", "parquet")
EXPORT_FORMATS = (*OUTPUT_FORMATS, "xlsx", "html", "pmml", "sql", "rulemine")
APRIORI_THRESHOLDS = ("min_support", "min_count", "min_confidence")
DEFAULT_FOLDS = 5  # for --only-if-better, which needs figures from held-out rows

OnlyIfBetter = Annotated[
    bool,
    typer.Option(
        "--only-if-better", help="Move --alias only if the model passes its test and is no worse than the alias's."
    ),
]


@app.command()
@with_read_option_flags
def mine(
    file: InputFile,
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
    time_column: Annotated[str | None, typer.Option(help="The dates, for the kinds that take them.")] = None,
    join: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A table of products, whose columns the lines get.")
    ] = None,
    join_key: Annotated[str | None, typer.Option(help="Its column of products, if that has another name.")] = None,
    join_label: Annotated[str | None, typer.Option(help="Its column of descriptions.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="Save the result: .csv, .xlsx, .html and so on."),
    ] = None,
    param: Params = None,
    alias: AliasName = None,
    only_if_better: OnlyIfBetter = False,
    append_to: AppendTo = None,
    keep_days: KeepDays = None,
    keep_by: KeepBy = None,
    row_id: RowId = None,
    top: Top = 20,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
    **read_options: Any,
) -> None:
    """Upload a file, find its rules, and show the first."""
    if output:
        _check_output_path(output, EXPORT_FORMATS, input_files=[file, join])
    join_params = job_params(None, table_key_column=join_key, label_column=join_label)
    if join_params and not join:
        raise typer.BadParameter("--join-key and --join-label need it", param_hint="--join")
    params = job_params(
        param,
        min_support=min_support,
        min_count=min_count,
        min_confidence=min_confidence,
        target=target,
        time_column=time_column,
    )
    kind = kind or _default_kind(params)
    if only_if_better:
        params = _for_promotion(kind, params, alias)
    history = history_from_flags(append_to, keep_days, keep_by or time_column, row_id)
    with connect(url, keep_data) as client:
        dataset_id = upload(client, file, read_options, history, join, join_params)
        job = client.run_job(kind, dataset_id, params)
        _conclude(client, job, alias, only_if_better, top=top, as_json=as_json, output=output)


def _for_promotion(kind: str, params: Json, alias: str | None) -> Json:
    """Check that --only-if-better can work, and return parameters that give it figures from held-out rows."""
    if not alias:
        raise typer.BadParameter("it needs --alias, the alias to move", param_hint="--only-if-better")
    if kind not in JUDGES:
        raise typer.BadParameter(f"it needs the kind {' or '.join(JUDGES)}", param_hint="--only-if-better")
    if kind == "train" and not any(params.get(name) for name in ("folds", "group_column", "time_column")):
        return params | {"folds": DEFAULT_FOLDS}
    return params


def _conclude(
    client: CommandClient,
    job: Json,
    alias: str | None,
    only_if_better: bool,
    *,
    top: int,
    as_json: bool,
    output: Path | None = None,
) -> None:
    """Show and save what a job made, and move the alias to it."""
    promotion = None
    if alias and only_if_better:
        promotion = decide_promotion(client, job, alias)
        job = job | {"promotion": promotion._asdict()}
    _print_result(client, job, top=top, as_json=as_json)
    if output:
        client.save_output(job, output, _format_of(output))
        print_message(f"The result was saved in {output}")
    if promotion:
        _stop_if_held_back(promotion, job)
    if alias:
        client.move_alias(alias, job)


def _default_kind(params: Json) -> str:
    if any(name in params for name in APRIORI_THRESHOLDS):
        return "apriori"
    if "target" in params:
        return "significant"
    return "top_rules"


def _print_result(client: CommandClient, job: Json, *, top: int, as_json: bool) -> None:
    """Print the job's first rules or, if its kind makes no rules, the first rows of its output."""
    result = job["result"]
    ruleset_id = result.get("ruleset_id")
    if ruleset_id:
        rules = client.rules(ruleset_id, limit=top)
        json_fields = {"ruleset_id": ruleset_id, "rules": rules}
        rows = [rule_row(rule) for rule in rules]
        caption = f"{len(rules):,} of {result['n_rules']:,} rules, stored as {ruleset_id}"
    else:
        output = client.output(job, limit=top)
        json_fields = {"output": output}
        rows = [output_row(row) for row in output]
        caption = f"The first {len(rows):,} rows of /v1/jobs/{job['id']}/output"

    if as_json:
        print_json(job | json_fields)
        return
    if sentences := sentence_lines(result):
        for line in [*sentences[:top], f"The rules of all {len(sentences):,} are stored as {ruleset_id}"]:
            print_line(line)
    else:
        print_table(rows, caption)
    for cluster in result.get("clusters", ()):
        print_line(f"{cluster['name']}: {cluster['description']}")
    if result.get("evaluation"):
        print_evaluation(result["evaluation"])
    for line in monitoring_lines(result):
        print_line(line)


@app.command()
@with_read_option_flags
def train(
    file: InputFile,
    target: Annotated[str, typer.Option(help="The column to predict.")],
    method: Annotated[str | None, typer.Option(help="The kind of classifier.", show_default="scorecard")] = None,
    folds: Annotated[int | None, typer.Option(help="Also evaluate it, by cross-validation.")] = None,
    group_column: Annotated[
        str | None, typer.Option(help="In validation, keep the rows with the same value here together.")
    ] = None,
    time_column: Annotated[
        str | None, typer.Option(help="In validation, train on earlier rows and test on later ones.")
    ] = None,
    param: Params = None,
    alias: AliasName = None,
    only_if_better: OnlyIfBetter = False,
    append_to: AppendTo = None,
    keep_days: KeepDays = None,
    keep_by: KeepBy = None,
    row_id: RowId = None,
    top: Top = 30,
    as_json: AsJson = False,
    keep_data: KeepData = False,
    url: Url = LOCAL_URL,
    **read_options: Any,
) -> None:
    """Upload a file, and train a classifier on it."""
    params = job_params(
        param, target=target, method=method, folds=folds, group_column=group_column, time_column=time_column
    )
    if only_if_better:
        params = _for_promotion("train", params, alias)
    history = history_from_flags(append_to, keep_days, keep_by or time_column, row_id)
    with connect(url, keep_data) as client:
        dataset_id = upload(client, file, read_options, history)
        job = client.run_job("train", dataset_id, params)
        _conclude(client, job, alias, only_if_better, top=top, as_json=as_json)


def _stop_if_held_back(promotion: Promotion, job: Json) -> None:
    if promotion.promoted:
        print_message(promotion.detail)
        return
    exit_code = ExitCode.HELD_BACK if job["result"]["n_rules"] else ExitCode.NO_RULES
    raise CommandError(f"{promotion.detail} The alias {promotion.alias} was left as it was.", exit_code)


@app.command()
@with_read_option_flags
def predict(
    ruleset: Annotated[str, typer.Argument(help="A rule set's id or alias.")],
    file: InputFile,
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
    **read_options: Any,
) -> None:
    """Predict a class, or recommend items, for each row or basket of a file."""
    if output:
        _check_output_path(output, OUTPUT_FORMATS, input_files=[file])
    params = job_params(param, id_column=id_column, threshold=threshold)
    with connect(url, keep_data) as client:
        ruleset_id = client.resolve_ruleset(ruleset)  # A wrong name should not cost an upload.
        dataset_id = client.upload_file(file, read_options)
        job = client.run_job("predict", dataset_id, params | {"ruleset_id": ruleset_id})
        if output:
            client.save_output(job, output, _format_of(output))

        if as_json:
            json_fields: Json = {"ruleset_id": ruleset_id}
            if not output:
                json_fields["predictions"] = client.output(job)
            print_json(job | json_fields)
        elif output:
            print_line(f"{job['result']['n_rows']:,} rows were saved in {output}")
        else:
            _print_predictions(client, job, top)


def _print_predictions(client: CommandClient, job: Json, top: int) -> None:
    rows = [output_row(row) for row in client.output(job, limit=top)]
    n_rows = job["result"]["n_rows"]
    caption = f"{len(rows):,} of {n_rows:,} rows"
    if n_rows > top:
        caption += ". --output saves them all."
    print_table(rows, caption)


def _format_of(output: Path) -> str:
    return output.suffix.removeprefix(".").lower()


def _check_output_path(output: Path, formats: Sequence[str], input_files: Sequence[Path | None]) -> None:
    if _format_of(output) not in formats:
        endings = f".{', .'.join(formats[:-1])} or .{formats[-1]}"
        raise typer.BadParameter(f"its name must end in {endings}", param_hint="--output")
    if not output.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {output.parent}", param_hint="--output")
    if output.exists() and any(map(output.samefile, filter(None, input_files))):
        raise typer.BadParameter("the output would replace the data; give another name", param_hint="--output")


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
        aliases = pop_aliases(request, default_alias=alias)
        upload_files(request, batch_file.parent, client)
        batch = client.run_batch(request)

        summary = client.batch_summary(batch)
        if as_json:
            print_json(batch | {"summary": summary})
        else:
            print_table(summary, f"The batch {batch['id']} {batch['state']}")

        if batch["state"] != "succeeded":
            message = "Not every job succeeded."
            if any(aliases):
                message += " No alias was moved."
            raise CommandError(message)
        _move_aliases(client, aliases, batch["jobs"])


def _move_aliases(client: CommandClient, aliases: list[str | None], jobs: list[Json]) -> None:
    # A grid has more jobs than entries in `aliases`, but then none of the entries is a name.
    jobs_by_alias = {alias: job for alias, job in zip(aliases, jobs, strict=False) if alias}

    def made_no_rules(alias: str) -> bool:
        return not jobs_by_alias[alias]["result"].get("n_rules")

    # A job without rules ends the command, so the other aliases move first.
    for alias in sorted(jobs_by_alias, key=made_no_rules):
        client.move_alias(alias, jobs_by_alias[alias])
