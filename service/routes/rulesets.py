"""Stored rule sets: browsing, exporting and importing them."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from core.exports import EXPORTS
from core.exports.selection import Selection
from core.model import OutputModel
from core.naming import Naming
from core.rules.query import find_page, find_sample
from core.rules.ruleset import RuleSetInfo
from core.rules.views import as_objects, measures_to_show
from core.store import jobs, rulesets
from core.store.faults import Unavailable
from core.store.rulesets import StoredRuleSet
from service.context import ServiceDependency, WorkspaceDependency
from service.downloads import Download, file_responses
from service.problems import Problem
from service.requests import NamedPaging, NamingQuery, NextCursor, json_response, set_location
from service.routing import make_router
from service.rule_models import ExportQuery, RulePage, RuleQuery
from service.uploads import FILE_BODY, Upload, store_upload

router = make_router("/v1/rulesets", "rulesets")
IMPORT_TIMEOUT_SECONDS = 300


class RuleSet(RuleSetInfo):
    id: str
    """The rule set's id."""
    name: str | None = None
    """The name that you gave it, if any."""
    tags: list[str] = []
    """The tags that you gave it."""
    job_id: str | None
    """The job that made it, or null if it was imported."""
    dataset_id: str | None
    """The data set that it was found in, which may have been deleted since."""
    n_sql_rules: int
    """How many of the first rules are also rows of the table `rules`."""
    created_at: datetime
    """When it was created."""


class RuleSetPage(OutputModel):
    rulesets: list[RuleSet]
    """The newest first."""
    next_cursor: NextCursor


def _view(stored: StoredRuleSet) -> RuleSet:
    return RuleSet.model_validate(dict(stored) | dict(stored.info))


def _brief_view(stored: StoredRuleSet) -> RuleSet:
    evaluation = stored.info.evaluation
    main_figures = evaluation.without_tables() if evaluation else None
    return _view(stored).model_copy(update={"evaluation": main_figures, "distributions": [], "findings": None})


@router.post("", status_code=201, openapi_extra=FILE_BODY, response_model=RuleSet)
async def import_ruleset(
    request: Request,
    response: Response,
    query: Annotated[NamingQuery, Query()],
    service: ServiceDependency,
    workspace: WorkspaceDependency,
) -> Any:
    """Store a file that `export?format=rulemine` gave, under a new id. A worker checks it first."""
    draft = await store_upload(Upload(request, service), workspace.db)
    job_id = await run_in_threadpool(workspace.queue.submit_import, draft, Naming(name=query.name, tags=query.tag))
    withdraw = partial(jobs.withdraw, workspace.db, job_id)
    try:
        job = await workspace.read_when_ended(job_id, IMPORT_TIMEOUT_SECONDS, request, withdraw)
    except ClientDisconnect:
        await run_in_threadpool(withdraw)
        raise
    if job.error:
        return Problem.from_failure(job.error).response()
    if not job.result:
        raise Unavailable("no_worker", "No worker imported the rule set in time. See /readyz, and send it again.")
    ruleset_id = job.result["ruleset_id"]
    set_location(request, response, f"/v1/rulesets/{ruleset_id}")
    return await run_in_threadpool(get_ruleset, ruleset_id, workspace)


@router.get("")
def list_rulesets(query: Annotated[NamedPaging, Query()], workspace: WorkspaceDependency) -> RuleSetPage:
    """The newest first. `distributions`, `findings` and the tables of `evaluation` are only in a single rule set."""
    found, next_cursor = rulesets.page(workspace.db, query.limit, query.cursor, query.name_filter)
    return RuleSetPage(rulesets=[_brief_view(stored) for stored in found], next_cursor=next_cursor)


@router.get("/{ruleset_id}")
def get_ruleset(ruleset_id: str, workspace: WorkspaceDependency) -> RuleSet:
    """What it was found in and how, its sizes, and its evaluation if it has one."""
    resolved_id = rulesets.resolve(workspace.db, ruleset_id)  # the path may hold an alias
    return _view(rulesets.get(workspace.db, resolved_id))


@router.patch("/{ruleset_id}")
def rename_ruleset(ruleset_id: str, naming: Naming, workspace: WorkspaceDependency) -> RuleSet:
    """Change its name or its tags. What is left out stays."""
    return _view(rulesets.rename(workspace.db, ruleset_id, naming))


@router.get("/{ruleset_id}/rules", response_model=RulePage)
def list_rules(
    ruleset_id: str, query: Annotated[RuleQuery, Query()], service: ServiceDependency, workspace: WorkspaceDependency
) -> Response:
    """The rules that pass every filter. Bounds are inclusive; an undefined measure passes none, and sorts last."""
    ruleset = service.served.load(workspace.db, ruleset_id)
    rule_filter = query.filter()
    if query.sample:
        page = find_sample(ruleset, rule_filter, query.limit)
    else:
        page = find_page(ruleset, rule_filter, query.sort, query.limit, query.decoded_cursor())
    # Whatever the rules are sorted or filtered by is shown too.
    sort_name = (query.sort or "").removeprefix("-")
    implied_measures = [sort_name, *rule_filter.minimums, *rule_filter.maximums, *ruleset.info.measures]
    measures = measures_to_show(query.measures, implied_measures)
    rules = as_objects(ruleset, page.positions, measures)
    return json_response({"rules": rules, "total": page.total, "next_cursor": query.cursor_after(page.last)})


@router.get("/{ruleset_id}/export", response_class=StreamingResponse, responses=file_responses(EXPORTS.values()))
def export_ruleset(
    ruleset_id: str, query: Annotated[ExportQuery, Query()], service: ServiceDependency, workspace: WorkspaceDependency
) -> StreamingResponse:
    """The rules as a file, by rank. The formats that are tables take the filters of /rules."""
    ruleset = service.served.load(workspace.db, ruleset_id)
    export = EXPORTS[query.format]
    measures = measures_to_show(query.measures, ruleset.info.measures)
    selection = Selection(query.filter(), measures, query.table)
    return Download(export.write(ruleset, selection), export.media_type, f"{ruleset.id}.{export.extension}")


@router.delete("/{ruleset_id}", status_code=204)
async def delete_ruleset(ruleset_id: str, service: ServiceDependency, workspace: WorkspaceDependency) -> None:
    """Refused while it has an alias."""
    await run_in_threadpool(rulesets.delete, workspace.db, ruleset_id)
    await service.served.wait_for_lookups_to_expire()
