"""The commands that are clients of a running server."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from rulemine._display import output_row
from rulemine._http import Json
from service.cli.batch_file import pop_aliases, read_batch, upload_files
from service.cli.client import CommandClient, connect
from service.cli.display import print_json, print_line, print_table
from service.cli.exits import CommandError
from service.cli.file_job import JobFlags, run_on_file, with_job_flags
from service.cli.flags import (
    LOCAL_URL,
    AliasName,
    AsJson,
    InputFile,
    KeepData,
    Params,
    Top,
    Url,
    format_of,
    job_params,
    with_read_option_flags,
)

app = typer.Typer()

OUTPUT_FORMATS = ("csv", "jsonl", "parquet")
EXPORT_FORMATS = (*OUTPUT_FORMATS, "xlsx", "html", "pmml", "sql", "rulemine")
APRIORI_THRESHOLDS = ("min_support", "min_count", "min_confidence")


@app.command()
@with_read_option_flags
@with_job_flags()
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
        list[Path] | None,
        typer.Option("--output", "-o", dir_okay=False, help="Save the result: .csv, .xlsx and so on. Repeatable."),
    ] = None,
    *,
    flags: JobFlags,
    **read_options: Any,
) -> None:
    """Upload a file, find its rules, and show the first."""
    outputs = output or []
    for path in outputs:
        _check_output_path(path, EXPORT_FORMATS, input_files=[file, join])
        if format_of(path) == "html" and kind != "findings":
            raise typer.BadParameter("only --kind findings has a report in .html; use .xlsx", param_hint="--output")
    join_params = job_params(None, table_key_column=join_key, label_column=join_label)
    if join_params and not join:
        raise typer.BadParameter("--join-key and --join-label need it", param_hint="--join")
    params = job_params(
        flags.param,
        min_support=min_support,
        min_count=min_count,
        min_confidence=min_confidence,
        target=target,
        time_column=time_column,
    )
    kind = kind or _default_kind(params)
    run_on_file(
        file,
        kind,
        params,
        flags,
        read_options,
        time_column=time_column,
        join=join,
        join_params=join_params,
        outputs=outputs,
    )


def _default_kind(params: Json) -> str:
    if any(name in params for name in APRIORI_THRESHOLDS):
        return "apriori"
    if "target" in params:
        return "significant"
    return "top_rules"


@app.command()
@with_read_option_flags
@with_job_flags(top=30)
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
    *,
    flags: JobFlags,
    **read_options: Any,
) -> None:
    """Upload a file, and train a classifier on it."""
    params = job_params(
        flags.param, target=target, method=method, folds=folds, group_column=group_column, time_column=time_column
    )
    run_on_file(file, "train", params, flags, read_options, time_column=time_column)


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
            client.save_output(job, output, format_of(output))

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


def _check_output_path(output: Path, formats: Sequence[str], input_files: Sequence[Path | None]) -> None:
    if format_of(output) not in formats:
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
