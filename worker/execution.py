"""One attempt at a job, from its row to its published result. Runs in the runner process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from core.budget import Budget
from core.data.dataset import Dataset
from core.data.options import ReadOptions
from core.data.profile import profile_of
from core.data.reading import read_segments
from core.data.storage import to_parquet
from core.exports.importing import import_ruleset
from core.jobs import KINDS
from core.jobs.kind import Context, DerivedResult, Outcome, RulesResult, ShardResult
from core.naming import Naming
from core.rules.ruleset import Cache, RuleSet
from core.settings import Settings
from core.store import blobs, datasets, leases, rulesets, shards
from core.store.blobs import Draft
from core.store.database import Database, new_id
from core.store.dataset_drafts import DatasetDraft, SegmentWriter
from core.store.jobs import IMPORT, READ, Job
from core.store.leases import Attempt
from core.store.rulesets import RuleSetDraft


def _attempt_of(job: Job) -> Attempt:
    return Attempt(job.id, job.attempt)


def _naming_of(job: Job) -> Naming:
    return Naming(name=job.name, tags=job.tags)


class Executor:
    """Does a job's work, writes what it made as drafts, and publishes them together with the job's success."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.db = Database(settings.url)  # as the workspace of the latest job sees it
        # It holds one data set at most, by its id. Several jobs in a row tend to use the same one.
        self._last_dataset: dict[str, Dataset] = {}

    def execute(self, job: Job, report: Callable[[str, float], None]) -> None:
        """Run the job. `report` is called with the name of each stage and the fraction of it that is done."""
        if job.workspace != self.db.workspace:
            self.db = self.db.for_workspace(job.workspace)
            self._last_dataset.clear()
        max_results = job.limits.max_results or self.settings.max_results
        budget = Budget(self.settings.threads, max_results, report)
        if job.kind == READ:
            self._read_dataset(job, budget)
        elif job.kind == IMPORT:
            self._import_ruleset(job, budget)
        else:
            self._run_kind(job, budget)

    def _new_draft(self, job: Job, prefix: str) -> Draft:
        return Draft.create(self.db, prefix, job_id=job.id, attempt=job.attempt)

    @contextmanager
    def _uploaded_file(self, job: Job) -> Iterator[Path]:
        """Copy the job's upload from the database to a temporary file."""
        with TemporaryDirectory() as folder:
            path = Path(folder, "upload")
            with path.open("wb") as file:
                file.writelines(blobs.read_section(self.db, job.params["upload"], "upload"))
            yield path

    def _import_ruleset(self, job: Job, budget: Budget) -> None:
        with self._uploaded_file(job) as path, path.open("rb") as file:
            ruleset_draft = self._write_ruleset(job, import_ruleset(file), budget)
        with leases.publishing(self.db, _attempt_of(job), result={"ruleset_id": ruleset_draft.draft.id}) as connection:
            ruleset_draft.publish(connection, job_id=None, dataset_id=None, named=_naming_of(job))

    def _read_dataset(self, job: Job, budget: Budget) -> None:
        budget.report("reading", 0.0)
        self._last_dataset.clear()
        options = ReadOptions(**job.params["options"])
        writer = SegmentWriter(partial(self._new_draft, job, "data"))
        with self._uploaded_file(job) as path:
            notices = read_segments(path, options, self.settings, writer.add, budget.report)
        budget.report("storing", 0.0)
        dataset_draft = writer.finish(options, notices)
        with leases.publishing(self.db, _attempt_of(job), result=None) as connection:
            dataset_draft.publish(connection, job.dataset_id)
        if writer.only_segment:
            self._last_dataset[job.dataset_id] = writer.only_segment

    def _load_dataset(self, dataset_id: str) -> Dataset:
        if dataset_id not in self._last_dataset:
            self._last_dataset.clear()  # first, so that two are never in memory at once
            self._last_dataset[dataset_id] = datasets.load(self.db, dataset_id)
        return self._last_dataset[dataset_id]

    def _load_ruleset(self, ruleset_id: str) -> RuleSet:
        with self.db.write() as connection:
            rulesets.mark_used(connection, [ruleset_id])
        return rulesets.load(self.db, ruleset_id, Cache())

    def _run_kind(self, job: Job, budget: Budget) -> None:
        """Run a whole job, or one shard of a job, or the last step of a job whose shards have all ended."""
        budget.report("loading", 0.0)
        its_shards = shards.of(self.db, job.id) if job.n_shards else []
        for shard in its_shards:
            if shard.error:
                leases.fail(self.db, _attempt_of(job), shard.error)
                return
        context = Context(
            self._load_dataset(job.dataset_id), budget, self._load_ruleset, partial(datasets.load, self.db)
        )
        kind = KINDS[job.kind]
        params = kind.params(**job.params)
        if kind.sharding and job.shard_number is not None:
            self._publish_shard_result(job, kind.sharding.run(params, context, job.shard_number))
        else:
            shard_results = [self._read_shard_result(shard) for shard in its_shards]
            outcome = kind.run(params, replace(context, shard_results=shard_results))
            self._publish_outcome(job, outcome, budget)

    def _read_shard_result(self, shard: Job) -> ShardResult:
        assert shard.output_id  # it has succeeded
        return blobs.read_all_sections(self.db, shard.output_id)

    def _write_ruleset(self, job: Job, ruleset: RuleSet, budget: Budget) -> RuleSetDraft:
        max_sql_rules = self.settings.sql_rules
        return RuleSetDraft.write(self._new_draft(job, "rs"), ruleset, max_sql_rules, budget)

    def _publish_shard_result(self, job: Job, shard_result: ShardResult) -> None:
        assert job.parent_id
        draft = self._new_draft(job, "part")
        for section, data in shard_result.items():
            draft.write_section(section, data)
        with leases.publishing(self.db, _attempt_of(job), result=None, output_id=draft.id) as connection:
            draft.keep_until_job_ends(connection, job.parent_id)

    def _publish_outcome(self, job: Job, outcome: Outcome, budget: Budget) -> None:
        """Store whichever of a rule set, an output table and a new data set the job made."""
        ruleset_draft = None
        if outcome.ruleset and isinstance(outcome.result, RulesResult):
            ruleset_draft = self._write_ruleset(job, outcome.ruleset, budget)
            outcome.result.ruleset_id = ruleset_draft.draft.id

        output_draft = None
        if outcome.output:
            budget.report("storing output", 0.0)
            output_draft = self._new_draft(job, "out")
            for number, frame in enumerate(outcome.output):
                output_draft.write_chunk("output", number, to_parquet(frame))

        dataset_draft = None
        new_dataset_id = new_id("ds")
        source_options = ReadOptions()
        if outcome.dataset and isinstance(outcome.result, DerivedResult):
            outcome.result.dataset_id = new_dataset_id
            source_options = ReadOptions(**datasets.get(self.db, job.dataset_id).options)
            draft = self._new_draft(job, "data")
            dataset_draft = DatasetDraft.write(draft, outcome.dataset, profile_of(outcome.dataset, []))

        result = outcome.result.model_dump(mode="json")
        output_id = output_draft.id if output_draft else None
        with leases.publishing(self.db, _attempt_of(job), result, output_id) as connection:
            if ruleset_draft:
                ruleset_draft.publish(connection, job_id=job.id, dataset_id=job.dataset_id, named=_naming_of(job))
            if output_draft:
                output_draft.keep(connection)
            if dataset_draft:
                named = Naming(name=job.name or f"{job.kind} {job.id}", tags=job.tags)
                dataset_draft.publish_new(connection, new_dataset_id, named, source_options.for_derived_dataset())
