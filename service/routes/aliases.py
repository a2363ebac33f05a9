"""Names for rule sets, so that a retrained one replaces the old with no change to the app that calls it."""

from typing import Annotated

from fastapi import Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from core.model import InputModel, OutputModel
from core.store import aliases
from core.store.aliases import Alias, AliasMove
from service.context import ServiceDependency, WorkspaceDependency
from service.requests import NextCursor, Paging
from service.routing import make_router

router = make_router("/v1/aliases", "aliases")


class AliasRequest(InputModel):
    ruleset_id: str = Field(pattern=r"^[ -~]{1,100}$", examples=["rs_..."])
    """Or another alias, for the rule set that it names now."""


class AliasPage(OutputModel):
    aliases: list[Alias]
    """The aliases on this page."""
    next_cursor: NextCursor


class AliasHistory(OutputModel):
    moves: list[AliasMove]
    """The latest first."""
    next_cursor: NextCursor


@router.put("/{name}")
async def put_alias(
    name: str, alias: AliasRequest, request: Request, service: ServiceDependency, workspace: WorkspaceDependency
) -> Alias:
    """Make or move an alias. Its name then works wherever a rule set's id does."""
    stored = await run_in_threadpool(aliases.put, workspace.db, name, alias.ruleset_id, request.scope["key"])
    await service.served.wait_for_lookups_to_expire()
    return stored


@router.get("")
def list_aliases(paging: Annotated[Paging, Query()], workspace: WorkspaceDependency) -> AliasPage:
    """By name."""
    found, next_cursor = aliases.page(workspace.db, paging.limit, paging.cursor)
    return AliasPage(aliases=found, next_cursor=next_cursor)


@router.get("/{name}")
def get_alias(name: str, workspace: WorkspaceDependency) -> Alias:
    """The rule set that it serves now."""
    return aliases.get(workspace.db, name)


@router.get("/{name}/history")
def get_alias_history(name: str, paging: Annotated[Paging, Query()], workspace: WorkspaceDependency) -> AliasHistory:
    """Each move, the latest first."""
    moves, next_cursor = aliases.history(workspace.db, name, paging.limit, paging.cursor)
    return AliasHistory(moves=moves, next_cursor=next_cursor)


@router.post("/{name}/rollback")
async def roll_back_alias(
    name: str, request: Request, service: ServiceDependency, workspace: WorkspaceDependency
) -> Alias:
    """Go back to the rule set that it served before. Each call goes one step further back."""
    stored = await run_in_threadpool(aliases.roll_back, workspace.db, name, request.scope["key"])
    await service.served.wait_for_lookups_to_expire()
    return stored


@router.delete("/{name}", status_code=204)
async def delete_alias(name: str, service: ServiceDependency, workspace: WorkspaceDependency) -> None:
    """Its history goes with it; its rule set stays."""
    await run_in_threadpool(aliases.delete, workspace.db, name)
    await service.served.wait_for_lookups_to_expire()
