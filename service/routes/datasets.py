"""Uploading data sets, and seeing how they were read."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from core.data.options import Layout, ReadOptions
from core.data.profile import ColumnProfile
from core.model import Notice, OutputModel
from core.naming import Naming
from core.store import datasets
from core.store.datasets import StoredDataset
from core.store.paging import number_in_cursor
from service.context import ServiceDependency, WorkspaceDependency
from service.problems import Problem
from service.requests import (
    IdempotencyKey,
    NamedPaging,
    NamingQuery,
    NextCursor,
    Paging,
    Wait,
    idempotency_record,
    set_location,
)
from service.routing import make_router
from service.uploads import FILE_BODY, Upload, store_upload

router = make_router("/v1/datasets", "datasets")
MAX_CURSOR_DIGITS = 11

# These were added after the first release, whose digests of uploads may still be stored.
_LATER_OPTIONS = {"item_separator", "ignore_columns", "header_rows", "fill_down", "quoting", "tag"}


class UploadQuery(NamingQuery, ReadOptions):
    wait: float = Field(0, ge=0, le=60)
    """Answer once the file has been read, or after this many seconds."""

    def for_digest(self) -> dict[str, Any]:
        """What must be equal in a repeat. A later option counts only if it is used, so a retry survives an upgrade."""
        used = self.model_dump(exclude={"wait"}, exclude_defaults=True)
        return self.model_dump(exclude={"wait", *_LATER_OPTIONS}) | used


class DatasetSummary(OutputModel):
    id: str
    """The data set's id, which a job takes as its dataset_id."""
    name: str | None
    """The name that you gave it, if any."""
    tags: list[str] = []
    """The tags that you gave it."""
    state: Literal["reading", "ready", "failed"]
    """Jobs can use it once it is ready."""
    layout: Layout | None = None
    """What its rows were taken to mean."""
    n_rows: int | None = None
    """Baskets, or a table's rows; with weights, their sum."""
    n_items: int | None = None
    """Not for tables, whose items depend on a job's bins."""
    n_segments: int | None = None
    """The pieces that it is stored in. A job that cannot hold all of them at once takes them in turn."""
    options: dict[str, Any]
    """The options that it was read with."""
    error: Problem | None
    """Why the file could not be read, if it could not."""
    created_at: datetime
    """When it was created."""


class Dataset(DatasetSummary):
    columns: list[ColumnProfile] = []
    """How each column was read."""
    warnings: list[Notice] = []
    """What was merged, dropped or guessed, and other ways to read the file."""
    preview: list[list[str | None]] = []
    """The first baskets' items, or the first rows' values, as they were read."""


class DatasetPage(OutputModel):
    datasets: list[DatasetSummary]
    """The newest first."""
    next_cursor: NextCursor


class ItemCount(OutputModel):
    item: str
    """A product, or in a table `column=value`."""
    label: str | None
    """The product's description, if it has one."""
    count: int
    """The baskets or rows that have it."""


class ItemPage(OutputModel):
    items: list[ItemCount]
    """The commonest first."""
    next_cursor: NextCursor


def _view(stored: StoredDataset) -> Dataset:
    fields = dict(stored)
    # A data set in a list has only its summary, and one that has not been read has neither.
    fields.update(stored.profile or stored.summary or {})
    fields["state"] = stored.state
    fields["error"] = Problem.from_failure(stored.error) if stored.error else None
    return Dataset.model_validate(fields)


@router.post("", status_code=201, openapi_extra=FILE_BODY, response_model=Dataset, responses={202: {"model": Dataset}})
async def create_dataset(
    request: Request,
    response: Response,
    query: Annotated[UploadQuery, Query()],
    service: ServiceDependency,
    workspace: WorkspaceDependency,
    idempotency_key: IdempotencyKey = None,
) -> Any:
    """Upload a file. The answer is 201 if it has been read within `wait`, and 202 if it is still being read."""
    upload = Upload(request, service)
    draft = await store_upload(upload, workspace.db)
    content = [query.for_digest(), upload.digest.hexdigest()]
    idempotency = idempotency_record(request, idempotency_key, content)
    options = ReadOptions(**query.model_dump(exclude={"name", "tag", "wait"}))
    naming = Naming(name=query.name or upload.filename, tags=query.tag)
    dataset_id = await run_in_threadpool(workspace.queue.submit_upload, draft, naming, options, idempotency)
    dataset = await get_dataset(dataset_id, request, workspace, query.wait)
    if dataset.error and query.wait:
        return dataset.error.response()
    response.status_code = 201 if dataset.state == "ready" else 202
    set_location(request, response, f"/v1/datasets/{dataset.id}")
    return dataset


@router.get("")
def list_datasets(query: Annotated[NamedPaging, Query()], workspace: WorkspaceDependency) -> DatasetPage:
    """The newest first."""
    found, next_cursor = datasets.page(workspace.db, query.limit, query.cursor, query.name_filter)
    return DatasetPage(datasets=[_view(stored) for stored in found], next_cursor=next_cursor)


@router.get("/{dataset_id}")
async def get_dataset(dataset_id: str, request: Request, workspace: WorkspaceDependency, wait: Wait = 0) -> Dataset:
    """How the file was read: its layout, its columns, its first rows, and what was merged, dropped or guessed."""
    db = workspace.db
    return await workspace.read_when_ended(dataset_id, wait, request, lambda: _view(datasets.get(db, dataset_id)))


@router.patch("/{dataset_id}")
def rename_dataset(dataset_id: str, naming: Naming, workspace: WorkspaceDependency) -> Dataset:
    """Change its name or its tags. What is left out stays."""
    return _view(datasets.rename(workspace.db, dataset_id, naming))


@router.get("/{dataset_id}/items")
def list_items(dataset_id: str, paging: Annotated[Paging, Query()], workspace: WorkspaceDependency) -> ItemPage:
    """The items, commonest first."""
    start = number_in_cursor(paging.cursor or "0", MAX_CURSOR_DIGITS)
    # One row more than the page shows whether another page follows.
    rows = datasets.items(workspace.db, dataset_id, start, limit=paging.limit + 1).to_dicts()
    next_cursor = str(start + paging.limit) if len(rows) > paging.limit else None
    return ItemPage(items=[ItemCount(**row) for row in rows[: paging.limit]], next_cursor=next_cursor)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, workspace: WorkspaceDependency) -> None:
    """Rule sets that were mined from it stay."""
    datasets.delete(workspace.db, dataset_id)
