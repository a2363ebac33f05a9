"""Writing a data set, which nobody sees until it is published."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from core.data.dataset import Dataset
from core.data.manifest import manifest_chunks
from core.data.options import ReadOptions
from core.data.profile import PREVIEW_ROWS, Profile, item_counts, preview_of, profile_of
from core.data.schema import Schema
from core.data.segment_profile import Preview, segmented_item_counts, segmented_profile
from core.data.segments import SegmentedBuilder, SegmentedDataset
from core.data.storage import Chunk, chunks_of, dataset_chunks
from core.model import Notice
from core.naming import Naming
from core.store import datasets, segments, tables
from core.store.blobs import Draft
from core.store.database import Connection


def _write(draft: Draft, chunks: Iterable[Chunk]) -> None:
    for section, number, data in chunks:
        draft.write_chunk(section, number, data)


def _write_items(draft: Draft, items: pl.DataFrame) -> None:
    _write(draft, chunks_of("items", items, datasets.ITEMS_PER_CHUNK))


@dataclass(frozen=True)
class DatasetDraft:
    draft: Draft  # the data set's single segment, or else its manifest
    profile: Profile
    segment_ids: Sequence[str] = ()  # those that the manifest lists
    new_segments: Sequence[Draft] = ()  # those among them that no other data set has

    @staticmethod
    def write(draft: Draft, dataset: Dataset, profile: Profile) -> "DatasetDraft":
        _write(draft, dataset_chunks(dataset))
        _write_items(draft, item_counts(dataset))
        return DatasetDraft(draft, profile)

    @staticmethod
    def write_manifest(draft: Draft, dataset: SegmentedDataset, profile: Profile) -> "DatasetDraft":
        _write(draft, manifest_chunks(dataset))
        _write_items(draft, segmented_item_counts(dataset))
        return DatasetDraft(draft, profile, segment_ids=[segment.id for segment in dataset.segments])

    @staticmethod
    def write_derived(draft: Draft, dataset: Dataset | SegmentedDataset, options: ReadOptions) -> "DatasetDraft":
        """Write a data set that a job has made. If it is a list of segments, those are stored already."""
        if isinstance(dataset, SegmentedDataset):
            return DatasetDraft.write_manifest(draft, dataset, segmented_profile(dataset, options, []))
        return DatasetDraft.write(draft, dataset, profile_of(dataset, []))

    def publish(self, connection: Connection, dataset_id: str) -> None:
        """Make an uploaded data set ready."""
        for draft in (self.draft, *self.new_segments):
            draft.keep(connection)
        segments.record_use(connection, dataset_id, set(self.segment_ids))
        profile = self.profile.model_dump(mode="json")
        summary = {name: profile[name] for name in ("layout", "n_rows", "n_items", "n_segments")}
        # A profile of one segment does not say whether that is stored behind a manifest.
        summary["has_manifest"] = bool(self.segment_ids)
        update = tables.datasets.update().where(tables.datasets.c.id == dataset_id)
        connection.execute(update.values(blob_id=self.draft.id, summary=summary, profile=profile))

    def publish_new(self, connection: Connection, dataset_id: str, named: Naming, read_options: ReadOptions) -> None:
        """Record a data set that a job made, and make it ready."""
        options = read_options.model_dump(mode="json", exclude_defaults=True)
        datasets.insert(connection, dataset_id, named, options)
        self.publish(connection, dataset_id)


class SegmentWriter:
    """Writes a data set's segments as they come. If there is only one, it needs no manifest."""

    def __init__(self, new_draft: Callable[[], Draft], options: ReadOptions) -> None:
        self._new_draft = new_draft
        self._options = options
        self.only_segment: Dataset | None = None  # it waits until it is known whether a second one follows
        self._builder: SegmentedBuilder | None = None
        self._drafts: list[Draft] = []
        self._preview: Preview = []

    def add(self, segment: Dataset) -> None:
        if self._builder is None:
            self._builder = SegmentedBuilder(Schema.of(segment, self._options.label_column))
            self.only_segment = segment
            return
        if self.only_segment:
            self._write_segment(self._builder, self.only_segment)
            self.only_segment = None
        self._write_segment(self._builder, segment)

    def _write_segment(self, builder: SegmentedBuilder, segment: Dataset) -> None:
        draft = self._new_draft()
        # Counting and writing take about as long as each other, and both release the GIL.
        with ThreadPoolExecutor(1) as pool:
            counted = pool.submit(builder.add, draft.id, segment)
            _write(draft, dataset_chunks(segment))
            counted.result()
        self._drafts.append(draft)
        if len(self._preview) < PREVIEW_ROWS:
            self._preview = (self._preview + preview_of(segment))[:PREVIEW_ROWS]

    def finish(self, warnings: list[Notice]) -> DatasetDraft:
        draft = self._new_draft()
        if self.only_segment:
            return DatasetDraft.write(draft, self.only_segment, profile_of(self.only_segment, warnings))
        assert self._builder
        dataset = self._builder.build(partial(segments.read, draft.db))
        profile = segmented_profile(dataset, self._options, warnings, self._preview)
        return replace(DatasetDraft.write_manifest(draft, dataset, profile), new_segments=self._drafts)
