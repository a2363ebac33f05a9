"""One attempt at a job, from its row to its published result. Runs in the runner process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.profile import profile_of
from core.data.reading import read_file
from core.data.storage import to_parquet
from core.jobs import KINDS
from core.jobs.kind import Context, DerivedResult, Outcome, RulesResult, ShardResult
from core.rules import archive
from core.rules.ruleset import Cache
from core.settings import Settings
from core.store import blobs, datasets, leases, rulesets, shards
from core.store.blobs import Draft
from core.store.database import Database, new_id
from core.store.datasets import DatasetDraft
from core.store.jobs import IMPORT, READ, Job
from core.store.leases import Attempt
from core.store.rulesets import RuleSetDraft


class Executor:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.url)
        self._latest: dict[str, Dataset] = {}  # jobs tend to come in runs on one data set

    def execute(self, job: Job, report: Callable[[str, float], None]) -> None:
        budget = Budget(self.settings.threads, job.limits.max_results or self.settings.max_results, report)
        work = {READ: self._read, IMPORT: self._import}.get(job.kind, self._run)
        work(job, Attempt(job.id, job.attempt), budget)

    @contextmanager
    def _uploaded(self, job: Job) -> Iterator[Path]:
        with TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                file.writelines(blobs.read_part(self.db, job.params["upload"], "upload"))
            yield path

    def _import(self, job: Job, attempt: Attempt, budget: Budget) -> None:
        with self._uploaded(job) as path, path.open("rb") as file:
            ruleset, draft = archive.read_untrusted(file), Draft.create(self.db, "rs", *attempt)
            stored = RuleSetDraft.write(draft, ruleset, self.settings.sql_rules, budget)
        with leases.publishing(self.db, attempt, {"ruleset_id": draft.id}) as connection:
            stored.publish(connection, None, None)

    def _read(self, job: Job, attempt: Attempt, budget: Budget) -> None:
        budget.report("reading", 0.0)
        self._latest.clear()
        with self._uploaded(job) as path:
            dataset, notices = read_file(path, ReadOptions(**job.params["options"]), self.settings)
        budget.report("storing", 0.0)
        draft = DatasetDraft.write(Draft.create(self.db, "data", *attempt), dataset, profile_of(dataset, notices))
        with leases.publishing(self.db, attempt, None) as connection:
            draft.publish(connection, job.dataset_id)
        self._latest[job.dataset_id] = dataset

    def _run(self, job: Job, attempt: Attempt, budget: Budget) -> None:
        budget.report("loading", 0.0)
        parts = shards.of(self.db, job.id) if job.n_parts else []
        if failure := next((part.error for part in parts if part.error), None):
            leases.fail(self.db, attempt, failure)
            return
        if job.dataset_id not in self._latest:
            self._latest.clear()
            self._latest[job.dataset_id] = datasets.load(self.db, job.dataset_id)
        kind = KINDS[job.kind]
        context = Context(self._latest[job.dataset_id], budget, lambda key: rulesets.load(self.db, key, Cache()))
        params = kind.params(**job.params)
        if kind.sharding and job.part is not None:
            self._publish_part(job, attempt, kind.sharding.run(params, context, job.part))
        else:
            done = [blobs.read_all(self.db, part.output_id or "") for part in parts]
            self._publish(job, attempt, kind.run(params, replace(context, shard_results=done)), budget)

    def _publish_part(self, job: Job, attempt: Attempt, part: ShardResult) -> None:
        draft = Draft.create(self.db, "part", *attempt)
        for name, data in part.items():
            draft.write_file(name, data)
        with leases.publishing(self.db, attempt, None, draft.id) as connection:
            draft.update(connection, job_id=job.parent_id, attempt=None)  # so it lasts until the parent ends

    def _publish(self, job: Job, attempt: Attempt, outcome: Outcome, budget: Budget) -> None:
        ruleset = output = derived = None
        if outcome.ruleset and isinstance(outcome.result, RulesResult):
            draft = Draft.create(self.db, "rs", *attempt)
            ruleset = RuleSetDraft.write(draft, outcome.ruleset, self.settings.sql_rules, budget)
            outcome.result.ruleset_id = draft.id
        if outcome.output:
            budget.report("storing output", 0.0)
            output = Draft.create(self.db, "out", *attempt)
            for number, frame in enumerate(outcome.output):
                output.write("output", number, to_parquet(frame))
        if outcome.dataset and isinstance(outcome.result, DerivedResult):
            outcome.result.dataset_id = derived_id = new_id("ds")
            draft = Draft.create(self.db, "data", *attempt)
            derived = DatasetDraft.write(draft, outcome.dataset, profile_of(outcome.dataset, []))
        result = outcome.result.model_dump(mode="json")
        with leases.publishing(self.db, attempt, result, output.id if output else None) as connection:
            if ruleset:
                ruleset.publish(connection, job.id, job.dataset_id)
            if output:
                output.keep(connection)
            if derived and outcome.dataset:
                derived.publish_new(connection, derived_id, f"{job.kind} {job.id}", outcome.dataset.fold_case)
