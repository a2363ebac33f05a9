"""What the passes over a large file share: a folder, the batches in it, and the warnings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from core.data.formats.batches import Batch, Spill, prefetched
from core.data.options import ReadLimits
from core.data.reading.cells import Cells
from core.fixes import Fix
from core.model import Notices


@dataclass(frozen=True)
class Workspace:
    folder: Path  # a temporary one
    limits: ReadLimits
    report: Callable[[str, float], None]

    def reporting(self, spill: Spill[Batch], stage: str) -> Iterator[Batch]:
        """Make a pass over batches, and report its progress."""
        for position, batch in enumerate(prefetched(spill)):
            self.report(stage, position / len(spill))
            yield batch


class MergedNotices(Notices):
    """Warnings about one batch after another. A warning that comes again adds to the count of the first."""

    def add(
        self, code: str, detail: str, count: int = 1, examples: Iterable[object] = (), fixes: Iterable[Fix] = ()
    ) -> None:
        new = Notices()
        new.add(code, detail, count, examples, fixes)
        self.merge(new)


@dataclass(frozen=True)
class Batches:
    """Batches of cells on disk, all with the same columns. Each pass loads one at a time, and skips empty ones."""

    workspace: Workspace
    spill: Spill[Cells]
    steps: tuple[Callable[[Cells], Cells], ...] = ()  # these are applied again in each pass

    @staticmethod
    def save(batches: Iterable[Cells], workspace: Workspace) -> "Batches":
        spill: Spill[Cells] = Spill(workspace.folder)
        for cells in batches:
            if cells.n_rows:
                spill.append(cells)
            del cells  # or it would stay in memory while the next is made
        return Batches(workspace, spill)

    def then(self, step: Callable[[Cells], Cells]) -> "Batches":
        """The batches after a step that is quick, and warns of nothing."""
        return replace(self, steps=(*self.steps, step))

    def replaced_by(self, batches: Iterable[Cells]) -> "Batches":
        """Save batches that are made from these, and delete these."""
        saved = Batches.save(batches, self.workspace)
        self.spill.delete()
        return saved

    def __iter__(self) -> Iterator[Cells]:
        return self.in_stage("checking")

    def in_stage(self, stage: str) -> Iterator[Cells]:
        return self._after_steps(self.workspace.reporting(self.spill, stage))

    def header(self) -> Cells:
        """The names and declarations of the columns. There must be a row."""
        first = self.first()
        assert first is not None
        return first.without_rows()

    def first(self) -> Cells | None:
        return next(self._after_steps(self.spill), None)

    def last(self) -> Cells | None:
        return next(self._after_steps(reversed(self.spill)), None)

    def _after_steps(self, batches: Iterable[Cells]) -> Iterator[Cells]:
        for cells in batches:
            for step in self.steps:
                cells = step(cells)
            if cells.n_rows:
                yield cells
