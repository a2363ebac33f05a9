"""`--append-to`: a history on the server, to which each night's file is added before the job runs on the whole."""

from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from rulemine._http import Json
from service.cli.client import CommandClient
from service.cli.display import print_message

HISTORY_TAG = "history"  # of the versions that the command has stored, which are the only ones that it deletes
N_VERSIONS_KEPT = 2  # so that a night with a bad file can be undone

_PANEL = "Appending to a history"
AppendTo = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Add the file to the newest data set of this name, or start one, and work on the whole.",
        rich_help_panel=_PANEL,
    ),
]
KeepDays = Annotated[int | None, typer.Option(help="Keep only the history's last days.", rich_help_panel=_PANEL)]
KeepBy = Annotated[
    str | None,
    typer.Option(help="The dates that --keep-days goes by.", show_default="--time-column", rich_help_panel=_PANEL),
]
RowId = Annotated[
    str | None, typer.Option(help="Tables: a row replaces an earlier one with its value here.", rich_help_panel=_PANEL)
]


class History(NamedTuple):
    name: str
    append_params: Json


def history_from_flags(
    name: str | None, keep_days: int | None, keep_by: str | None, row_id: str | None
) -> History | None:
    if name is None:
        if keep_days is not None or row_id is not None:
            raise typer.BadParameter("--keep-days and --row-id need it", param_hint="--append-to")
        return None
    if keep_days is not None and keep_by is None:
        raise typer.BadParameter("it needs the dates, in --time-column or --keep-by", param_hint="--keep-days")
    time_column = None if keep_days is None else keep_by
    return History(name, {"keep_days": keep_days, "time_column": time_column, "id_column": row_id})


def upload(
    client: CommandClient,
    file: Path,
    read_options: Json,
    history: History | None,
    join: Path | None = None,
    join_params: Json | None = None,
) -> str:
    """Upload the file, and return the id of the data set to work on, after any joining and appending."""
    versions = client.datasets_named(history.name) if history else []
    if versions:
        read_options = _with_defaults(read_options, versions[0]["options"])
    dataset_id = client.upload_file(file, read_options)
    if join:
        dataset_id = client.join_table(dataset_id, join, read_options, join_params or {})
    if history is None:
        return dataset_id

    if versions:
        dataset_id = _append(client, versions[0]["id"], dataset_id, history)
    else:
        print_message(f"No data set is named {history.name}, so this file starts that history")
    client.keep_dataset(dataset_id, history.name, tags=[HISTORY_TAG])
    for version in versions[N_VERSIONS_KEPT - 1 :]:
        if HISTORY_TAG in version["tags"]:
            client.discard_dataset(version["id"])
    return dataset_id


def _with_defaults(flags: Json, defaults: Json) -> Json:
    """A file is read as its history was, except where a flag says otherwise."""
    return defaults | {name: value for name, value in flags.items() if value not in (None, [])}


def _append(client: CommandClient, history_id: str, dataset_id: str, history: History) -> str:
    result = client.run_job("append", history_id, history.append_params | {"dataset_ids": [dataset_id]})["result"]
    print_message(
        f"{history.name}: {result['n_added']:,} added, {result['n_replaced']:,} replaced and {result['n_dropped']:,} "
        f"dropped. It now has {result['n_rows']:,} in all, as {result['dataset_id']}"
    )
    return result["dataset_id"]
