"""The library's client, with what only the commands need: messages, batches, saved output and cleaning up."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from core.errors import InvalidInput, NotFound
from rulemine._client import Client
from rulemine._files import write_whole
from rulemine._http import Json, route
from service.cli.display import count_of_records, print_message, print_warnings
from service.cli.exits import CommandError, ExitCode, exit_on_error


class CommandClient(Client):
    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._uploaded_ids: list[str] = []

    def upload_file(self, path: Path, read_options: Json) -> str:
        """Upload a file, say how it was read, and return the data set's id."""
        dataset = self.upload(path, **read_options)
        self._uploaded_ids.append(dataset["id"])
        layout = dataset["layout"]
        print_message(f"{path.name}: {count_of_records(dataset['n_rows'], layout)}, read as {layout}")
        print_warnings(dataset["warnings"])
        return dataset["id"]

    def join_table(self, dataset_id: str, path: Path, read_options: Json, params: Json) -> str:
        """Upload a table of products, and return the id of the data set in which the order lines have its columns."""
        table_id = self.upload_file(path, {"layout": "table", "encoding": read_options.get("encoding")})
        joined_id = self.run_job("join", dataset_id, params | {"table_id": table_id})["result"]["dataset_id"]
        self._uploaded_ids.append(joined_id)
        return joined_id

    def delete_uploads(self) -> None:
        for dataset_id in self._uploaded_ids:
            self.discard_dataset(dataset_id)

    def discard_dataset(self, dataset_id: str) -> None:
        """Delete it, unless the server refuses, as it does while a job needs it."""
        self._connection.clean_up("DELETE", route("datasets", dataset_id))

    def keep_dataset(self, dataset_id: str, name: str, tags: list[str]) -> None:
        """Name a data set, and leave it on the server when the command ends."""
        self._connection.send_json("PATCH", route("datasets", dataset_id), {"name": name, "tags": tags})
        self._uploaded_ids = [other_id for other_id in self._uploaded_ids if other_id != dataset_id]

    def datasets_named(self, name: str) -> list[Json]:
        """The latest data sets of that name which could be read, the newest first."""
        datasets = self._connection.get("datasets", {"name": name})["datasets"]
        return [dataset for dataset in datasets if dataset["state"] == "ready"]

    def run_job(self, kind: str, dataset_id: str, params: Json) -> Json:
        """Run a job, print its warnings, and return it once it has succeeded."""
        # `run` would take a parameter that the user named `wait` or `limits` for its own.
        job = self.wait(self._submit(kind, dataset_id, params))
        if job["result"]["empty_reason"]:
            print_message(job["result"]["empty_reason"])
        print_warnings(job["result"]["warnings"])
        return job

    def run_batch(self, request: Json) -> Json:
        """Run a batch, and return it once it has ended, whether or not its jobs succeeded."""
        batch = self._connection.send_json("POST", "batches", request)
        return self._wait_until_ended("batches", batch["id"])

    def batch_summary(self, batch: Json) -> list[Json]:
        """A row for each job of the batch."""
        return self._connection.get(route("batches", batch["id"], "summary"))["rows"]

    def resolve_ruleset(self, id_or_alias: str) -> str:
        return self._describe_ruleset(id_or_alias)["id"]

    def describe_ruleset(self, job: Json) -> Json:
        """The description of the rule set that a job made."""
        return self._describe_ruleset(job)

    def find_ruleset(self, id_or_alias: str) -> Json | None:
        """The rule set's description, or None if there is no such rule set or alias."""
        try:
            return self._describe_ruleset(id_or_alias)
        except NotFound:
            return None

    def absent_columns(self, job: Json, names: list[str]) -> list[str]:
        """Those of the columns that the job's data set does not have."""
        columns = self._connection.get(route("datasets", job["dataset_id"]))["columns"]
        present = {column["name"].casefold() for column in columns}
        return [name for name in names if name.casefold() not in present]

    def move_alias(self, alias: str, job: Json) -> None:
        """Point the alias at the job's rules, unless there are none: an app is better served by the old ones."""
        ruleset_id = job["result"].get("ruleset_id")
        if not ruleset_id or not job["result"].get("n_rules"):
            raise CommandError(f"The job made no rules, so the alias {alias} was left as it was.", ExitCode.NO_RULES)
        self.publish(job, alias)
        print_message(f"The alias {alias} now names {ruleset_id}")

    def save_output(self, job: Json, path: Path, file_format: str) -> None:
        """Save the job's rules or, if its kind makes none, its output."""
        ruleset_id = job["result"].get("ruleset_id")
        source = route("rulesets", ruleset_id, "export") if ruleset_id else route("jobs", job["id"], "output")
        with self._connection.stream(source, {"format": file_format}) as response:
            write_whole(path, response.iter_bytes())


@contextmanager
def connect(url: str, keep_data: bool) -> Iterator[CommandClient]:
    """A client for the length of one command, which an error in the block ends.

    What it uploaded is then deleted, unless it is to be kept, so that a nightly run does not fill the server's disk.
    """
    try:
        client = CommandClient(url)
    except InvalidInput as error:
        raise typer.BadParameter(error.detail, param_hint="--url") from None
    with client:
        try:
            with exit_on_error():
                yield client
        finally:
            if not keep_data:
                client.delete_uploads()
