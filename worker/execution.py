"""One attempt at a job, from its row to its published result. Runs in the runner process."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from core.budget import Budget
from core.data.options import ReadOptions
from core.data.reading import read_segments
from core.exports.importing import import_ruleset
from core.jobs import KINDS
from core.jobs.kind import Context, DerivedResult, Kind, Outcome, RulesResult, ShardResult
from core.jobs.limits import memory_limit_mb
from core.jobs.memory import BYTES_PER_MB, MemoryPlan, plan_memory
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
from worker.passes import PassReached, StoredPasses, WriteResult
from worker.stored_data import LastDataset, StoredData


def _naming_of(job: Job) -> Naming:
    return Naming(name=job.name, tags=job.tags)


def _pass_of(job: Job) -> tuple[str | None, str]:
    """Return what the shards of one pass have in common."""
    return job.parent_id, job.passes.step if job.passes else ""


class Executor:
    """Does a job's work, writes what it made as drafts, and publishes them together with the job's success."""

    def __init__(self, settings: Settings, advise: Callable[[str], None] = lambda _advice: None) -> None:
        """`advise` is told what the user should hear if the running job is killed for its memory."""
        self.settings = settings
        self._advise = advise
        self.db = Database(settings.url)  # as the workspace of the latest job sees it
        self._last_dataset = LastDataset()
        self._last_pass: dict[tuple[str | None, str], WriteResult] = {}  # it holds one at most

    def execute(self, job: Job, report: Callable[[str, float], None]) -> None:
        """Run the job. `report` is called with the name of each stage and the fraction of it that is done."""
        if job.workspace != self.db.workspace:
            self.db = self.db.for_workspace(job.workspace)
            self._last_dataset.clear()
        if _pass_of(job) not in self._last_pass:
            self._last_pass.clear()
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
        with leases.publishing(self.db, Attempt.of(job), result={"ruleset_id": ruleset_draft.draft.id}) as connection:
            ruleset_draft.publish(connection, job_id=None, dataset_id=None, named=_naming_of(job))

    def _read_dataset(self, job: Job, budget: Budget) -> None:
        budget.report("reading", 0.0)
        self._last_dataset.clear()
        options = ReadOptions(**job.params["options"])
        writer = SegmentWriter(partial(self._new_draft, job, "data"), options)
        with self._uploaded_file(job) as path:
            notices = read_segments(path, options, self.settings, writer.add, budget.report)
        budget.report("storing", 0.0)
        dataset_draft = writer.finish(notices)
        with leases.publishing(self.db, Attempt.of(job), result=None) as connection:
            dataset_draft.publish(connection, job.dataset_id)
        if writer.only_segment:
            self._last_dataset.keep(job.dataset_id, writer.only_segment)

    def _load_ruleset(self, ruleset_id: str) -> RuleSet:
        with self.db.write() as connection:
            rulesets.mark_used(connection, [ruleset_id])
        return rulesets.load(self.db, ruleset_id, Cache())

    def _run_kind(self, job: Job, budget: Budget) -> None:
        """Run a job until it ends or shares out a pass, or run one shard of a job."""
        started_at = time.monotonic()
        budget.report("adding up segments" if job.passes else "loading", 0.0)
        its_shards = shards.of(self.db, job.id) if job.n_shards else []
        for shard in its_shards:
            if shard.error:
                leases.fail(self.db, Attempt.of(job), shard.error)
                return
        kind = KINDS[job.kind]
        params = kind.params(**job.params)
        max_bytes = memory_limit_mb(job.limits, self.settings) * BYTES_PER_MB
        passes = StoredPasses(self.db, job, its_shards, max_bytes, partial(self._new_draft, job, "part"))
        context = Context(
            data=self._stored_data(kind, params, passes, self._last_dataset, job.dataset_id),
            budget=budget,
            ruleset=self._load_ruleset,
            other_data=lambda dataset_id: self._stored_data(kind, params, passes, LastDataset(), dataset_id),
        )
        if job.shard_number is not None:
            self._run_shard(job, kind, params, context)
            return
        shard_results = [] if job.passes else [self._read_shard_result(shard) for shard in its_shards]
        try:
            outcome = kind.run(params, replace(context, shard_results=shard_results))
        except PassReached as reached:
            passes.share_out(reached, attempt_seconds=time.monotonic() - started_at)
        else:
            self._publish_outcome(job, outcome, budget)

    def _run_shard(self, shard: Job, kind: Kind[Any], params: Any, context: Context) -> None:
        """Do one shard's work, and keep its result until its parent ends."""
        assert shard.parent_id and shard.shard_number is not None
        draft = self._new_draft(shard, "part")
        if shard.passes:
            write_result = self._work_of_pass(shard, partial(kind.run, params, context))
            write_result(draft, shard.shard_number)
        else:
            assert kind.sharding
            draft.write_sections(kind.sharding.run(params, context, shard.shard_number))
        with leases.publishing(self.db, Attempt.of(shard), result=None, output_id=draft.id) as connection:
            draft.keep_until_job_ends(connection, shard.parent_id)

    def _stored_data(
        self, kind: Kind[Any], params: Any, passes: StoredPasses, last_dataset: LastDataset, dataset_id: str
    ) -> StoredData:
        def make_plan() -> MemoryPlan:
            metadata = datasets.metadata(self.db, dataset_id)
            n_lines = metadata.profile.n_lines or datasets.count_lines(self.db, dataset_id)
            plan = plan_memory(kind, params, metadata, n_lines, passes.max_bytes)
            if plan.advice:
                self._advise(plan.advice)
            return plan

        return StoredData(self.db, dataset_id, make_plan, last_dataset, passes)

    def _work_of_pass(self, shard: Job, run_job: Callable[[], Outcome]) -> WriteResult:
        """Run the job up to the shard's pass, unless that was done for the last shard."""
        if _pass_of(shard) not in self._last_pass:
            try:
                run_job()
            except PassReached as reached:
                assert shard.passes and reached.step == shard.passes.step
                self._last_pass[_pass_of(shard)] = reached.write_result
        return self._last_pass[_pass_of(shard)]

    def _read_shard_result(self, shard: Job) -> ShardResult:
        assert shard.output_id  # it has succeeded
        return blobs.read_all_sections(self.db, shard.output_id)

    def _write_ruleset(self, job: Job, ruleset: RuleSet, budget: Budget) -> RuleSetDraft:
        return RuleSetDraft.write(self._new_draft(job, "rs"), ruleset, self.settings.sql_rules, budget)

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
            output_draft.write_frames("output", outcome.output)

        dataset_draft = None
        new_dataset_id = new_id("ds")
        options = ReadOptions()
        if outcome.dataset and isinstance(outcome.result, DerivedResult):
            outcome.result.dataset_id = new_dataset_id
            options = outcome.read_options(ReadOptions(**datasets.get(self.db, job.dataset_id).options))
            dataset_draft = DatasetDraft.write_derived(self._new_draft(job, "data"), outcome.dataset, options)

        result = outcome.result.model_dump(mode="json")
        output_id = output_draft.id if output_draft else None
        with leases.publishing(self.db, Attempt.of(job), result, output_id) as connection:
            if ruleset_draft:
                ruleset_draft.publish(connection, job_id=job.id, dataset_id=job.dataset_id, named=_naming_of(job))
            if output_draft:
                output_draft.keep(connection)
            if dataset_draft:
                named = Naming(name=job.name or f"{job.kind} {job.id}", tags=job.tags)
                dataset_draft.publish_new(connection, new_dataset_id, named, options)
