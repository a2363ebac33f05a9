"""Passes over a job's partitions, made by any workers as shards of the job.

The job's code runs from its start in every attempt. Each pass or checkpoint that it asks for is a step, and is known by
its place in the order of the steps. A step whose result is stored returns that. At the first pass that is not, the
job's own attempt ends, and a shard is queued for each partition. A shard runs the same code up to that pass, and does
its work for one partition. When all the shards have ended the job is claimed again, and adds up their results.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any

import polars as pl

from core.data import totals
from core.store import blobs, leases
from core.store.blobs import Draft
from core.store.database import Database
from core.store.jobs import Job, PassState

WriteResult = Callable[[Draft, int], None]  # does a pass's work for the partition of that number


class PassReached(BaseException):
    """The job has come to a pass that has no result yet. It is no `Exception`, so no handler of errors takes it."""

    def __init__(self, step: str, stage: str, write_result: WriteResult) -> None:
        self.step = step
        self.stage = stage
        self.write_result = write_result


class StoredPasses:
    """The `Passes` of one attempt at a job, or at one of its shards. `shards` are those of the job's latest pass."""

    def __init__(
        self, db: Database, job: Job, shards: list[Job], max_bytes: int, new_draft: Callable[[], Draft]
    ) -> None:
        self.n_partitions = 0  # until the data has been cut
        self._state = job.passes or PassState(max_bytes=max_bytes)
        self.max_bytes = self._state.max_bytes
        self._db = db
        self._job = job
        self._shard_blob_ids = [shard.output_id for shard in shards if shard.output_id]
        self._new_draft = new_draft
        self._results = dict(self._state.results)
        self._drafts: list[Draft] = []
        self._n_steps = [0]  # so far, at each depth of checkpoints

    def total(self, stage: str, work: Callable[[int], Any]) -> Any:
        step = self._next_step()
        if step in self._results:
            return self._read(self._results[step][0])
        if not self._has_shard_results(step):
            raise PassReached(step, stage, lambda draft, number: _write(draft, work(number)))
        return self._store(step, reduce(totals.add, map(self._read, self._shard_blob_ids)))

    def frames(self, stage: str, work: Callable[[int], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
        step = self._next_step()
        if self._has_shard_results(step):
            self._results[step] = self._shard_blob_ids
        if step not in self._results:
            raise PassReached(step, stage, lambda draft, number: draft.write_frames("frames", work(number)))
        blob_ids = self._results[step]
        return (frame for blob_id in blob_ids for frame in blobs.read_frames(self._db, blob_id, "frames"))

    def checkpoint(self, compute: Callable[[], Any]) -> Any:
        step = self._next_step()
        if step in self._results:
            return self._read(self._results[step][0])
        self._n_steps.append(0)
        result = compute()
        self._n_steps.pop()
        self._results = {other: ids for other, ids in self._results.items() if not other.startswith(f"{step}.")}
        return self._store(step, result)

    def _next_step(self) -> str:
        """Return a name such as 3.1, which is the first step within the checkpoint that is the third."""
        self._n_steps[-1] += 1
        return ".".join(map(str, self._n_steps))

    def _has_shard_results(self, step: str) -> bool:
        return step == self._state.step and bool(self._shard_blob_ids)

    def _read(self, blob_id: str) -> Any:
        return totals.from_files(blobs.read_all_sections(self._db, blob_id))

    def _store(self, step: str, result: Any) -> Any:
        draft = self._new_draft()
        _write(draft, result)
        self._drafts.append(draft)
        self._results[step] = [draft.id]
        return result

    def share_out(self, reached: PassReached, attempt_seconds: float) -> None:
        """End the job's attempt with the steps' results stored, and queue the shards of the pass that it reached."""
        state = PassState(
            max_bytes=self.max_bytes,
            n_passes=self._state.n_passes + 1,
            step=reached.step,
            stage=reached.stage,
            results=self._results,
            spent_seconds=self._job.spent_seconds + attempt_seconds,
        )
        earlier_ids = {blob_id for ids in self._state.results.values() for blob_id in ids}
        needed_ids = {blob_id for ids in self._results.values() for blob_id in ids}
        with leases.sharing_out(self._db, self._job, state, self.n_partitions) as connection:
            for draft in self._drafts:
                if draft.id in needed_ids:
                    draft.keep_until_job_ends(connection, self._job.id)
            for blob_id in earlier_ids.union(self._shard_blob_ids) - needed_ids:
                blobs.delete(connection, blob_id)


def _write(draft: Draft, result: Any) -> None:
    draft.write_sections(totals.to_files(result))
