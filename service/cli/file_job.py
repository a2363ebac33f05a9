"""What `mine` and `train` share: their common flags, and the steps from a file to a result that an alias names."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from rulemine._display import monitoring_lines, output_row, refit_lines, rule_row, sentence_lines
from rulemine._http import Json
from service.cli.client import CommandClient, connect
from service.cli.display import print_evaluation, print_json, print_line, print_message, print_table
from service.cli.exits import CommandError, ExitCode
from service.cli.flags import LOCAL_URL, AliasName, AsJson, KeepData, Params, Top, Url, format_of
from service.cli.history import AppendTo, KeepBy, KeepDays, RowId, history_from_flags, upload
from service.cli.promotion import JUDGES, Promotion, decide_promotion

DEFAULT_FOLDS = 5  # for --only-if-better, which needs figures from held-out rows

Command = Callable[..., None]
OnlyIfBetter = Annotated[
    bool,
    typer.Option(
        "--only-if-better", help="Move --alias only if the model passes its test and is no worse than the alias's."
    ),
]


@dataclass(frozen=True)
class JobFlags:
    """Each field is a flag of both commands."""

    param: Params = None
    alias: AliasName = None
    only_if_better: OnlyIfBetter = False
    append_to: AppendTo = None
    keep_days: KeepDays = None
    keep_by: KeepBy = None
    row_id: RowId = None
    top: Top = 20
    as_json: AsJson = False
    keep_data: KeepData = False
    url: Url = LOCAL_URL


def with_job_flags(**defaults: Any) -> Callable[[Command], Command]:
    """Give a command a flag for each field of `JobFlags`. It receives their values in its parameter `flags`.

    `defaults` has the flags whose default differs in this command.
    """
    shared = [
        field.replace(kind=inspect.Parameter.KEYWORD_ONLY, default=defaults.get(field.name, field.default))
        for field in inspect.signature(JobFlags).parameters.values()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            flags = JobFlags(**{field.name: values.pop(field.name) for field in shared})
            command(flags=flags, **values)

        # Typer finds a command's flags in its signature.
        parameters = []
        for parameter in inspect.signature(command).parameters.values():
            parameters += shared if parameter.name == "flags" else [parameter]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run

    return decorate


def run_on_file(
    file: Path,
    kind: str,
    params: Json,
    flags: JobFlags,
    read_options: Json,
    *,
    time_column: str | None,
    join: Path | None = None,
    join_params: Json | None = None,
    outputs: Sequence[Path] = (),
) -> None:
    """Upload the file, run the job on it, show and save what it made, and move the alias to that."""
    if flags.only_if_better:
        params = _for_promotion(kind, params, flags.alias)
    history = history_from_flags(flags.append_to, flags.keep_days, flags.keep_by or time_column, flags.row_id)
    with connect(flags.url, flags.keep_data) as client:
        dataset_id = upload(client, file, read_options, history, join, join_params)
        job = client.run_job(kind, dataset_id, params)
        _conclude(client, job, flags, outputs)


def _for_promotion(kind: str, params: Json, alias: str | None) -> Json:
    """Check that --only-if-better can work, and return parameters that give it figures from held-out rows."""
    if not alias:
        raise typer.BadParameter("it needs --alias, the alias to move", param_hint="--only-if-better")
    if kind not in JUDGES:
        raise typer.BadParameter(f"it needs the kind {' or '.join(JUDGES)}", param_hint="--only-if-better")
    if kind == "train" and not any(params.get(name) for name in ("folds", "group_column", "time_column")):
        return params | {"folds": DEFAULT_FOLDS}
    return params


def _conclude(client: CommandClient, job: Json, flags: JobFlags, outputs: Sequence[Path]) -> None:
    promotion = None
    if flags.alias and flags.only_if_better:
        promotion = decide_promotion(client, job, flags.alias)
        job = job | {"promotion": promotion._asdict()}
    _print_result(client, job, top=flags.top, as_json=flags.as_json)
    for output in outputs:
        client.save_output(job, output, format_of(output))
        print_message(f"The result was saved in {output}")
    if promotion:
        _stop_if_held_back(promotion, job)
    if flags.alias:
        client.move_alias(flags.alias, job)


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
    for line in refit_lines(result) + monitoring_lines(result):
        print_line(line)


def _stop_if_held_back(promotion: Promotion, job: Json) -> None:
    if promotion.promoted:
        print_message(promotion.detail)
        return
    exit_code = ExitCode.HELD_BACK if job["result"]["n_rules"] else ExitCode.NO_RULES
    raise CommandError(f"{promotion.detail} The alias {promotion.alias} was left as it was.", exit_code)
