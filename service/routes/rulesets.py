"""Stored rule sets: browsing and exporting them."""

from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from core.exports import EXPORTS, Selection
from core.model import Record
from core.rules.query import find_page
from core.rules.ruleset import RuleSetInfo
from core.rules.views import as_objects, pick_measures
from core.store import rulesets
from core.store.rulesets import StoredRuleSet
from service.context import Shared
from service.requests import Paging, json_response, make_router
from service.rule_models import ExportQuery, RulePage, RuleQuery
from service.transfers import download, file_answers

router = make_router("/v1/rulesets", "rulesets")


class RuleSet(RuleSetInfo):
    id: str
    job_id: str | None
    dataset_id: str | None
    n_sql_rules: int
    """How many of the first rules are also rows of the table `rules`."""
    created_at: datetime


class RuleSetPage(Record):
    rulesets: list[RuleSet]
    next_cursor: str | None


def _view(stored: StoredRuleSet) -> RuleSet:
    return RuleSet.model_validate(dict(stored) | dict(stored.info))


@router.get("")
def list_rulesets(paging: Annotated[Paging, Query()], service: Shared) -> RuleSetPage:
    """The newest first."""
    found, next_cursor = rulesets.page(service.db, paging.limit, paging.cursor)
    return RuleSetPage(rulesets=[_view(stored) for stored in found], next_cursor=next_cursor)


@router.get("/{ruleset_id}")
def get_ruleset(ruleset_id: str, service: Shared) -> RuleSet:
    return _view(rulesets.get(service.db, rulesets.resolve(service.db, ruleset_id)))


@router.get("/{ruleset_id}/rules", response_model=RulePage)
def list_rules(ruleset_id: str, query: Annotated[RuleQuery, Query()], service: Shared) -> Response:
    """The rules that pass every filter. Bounds are inclusive; an undefined measure passes none, and sorts last."""
    ruleset, wanted = service.ruleset(ruleset_id), query.filter()
    page = find_page(ruleset, wanted, query.sort, query.limit, query.mark())
    measures = pick_measures(
        query.measures, [(query.sort or "").removeprefix("-"), *wanted.least, *wanted.most, *ruleset.info.measures]
    )
    rules = as_objects(ruleset, page.positions, measures)
    return json_response({"rules": rules, "total": page.total, "next_cursor": query.cursor_after(page.last)})


@router.get("/{ruleset_id}/export", response_class=StreamingResponse, responses=file_answers(EXPORTS.values()))
def export_ruleset(ruleset_id: str, query: Annotated[ExportQuery, Query()], service: Shared) -> StreamingResponse:
    """The rules as a file, by rank. The formats that are tables take the filters of /rules."""
    ruleset, export = service.ruleset(ruleset_id), EXPORTS[query.format]
    blocks = export.write(ruleset, Selection(query.filter(), pick_measures(query.measures, ruleset.info.measures)))
    return download(blocks, export.media_type, f"{ruleset.id}.{export.extension}")


@router.delete("/{ruleset_id}", status_code=204)
def delete_ruleset(ruleset_id: str, service: Shared) -> None:
    rulesets.delete(service.db, ruleset_id)
