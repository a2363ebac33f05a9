"""Names for rule sets, so that a retrained one replaces the old with no change to the app that calls it."""

from typing import Annotated

from fastapi import Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from core.model import InputModel, OutputModel
from core.store import aliases
from core.store.aliases import Alias
from service.context import ServiceDependency
from service.requests import Paging, make_router

router = make_router("/v1/aliases", "aliases")


class AliasRequest(InputModel):
    ruleset_id: str = Field(pattern=r"^[ -~]{1,100}$", examples=["rs_..."])
    """Or another alias, for the rule set that it names now."""


class AliasPage(OutputModel):
    aliases: list[Alias]
    next_cursor: str | None


@router.put("/{name}")
async def put_alias(name: str, alias: AliasRequest, service: ServiceDependency) -> Alias:
    """Make or move an alias. Its name then works wherever a rule set's id does."""
    stored = await run_in_threadpool(aliases.put, service.db, name, alias.ruleset_id)
    await service.wait_for_lookups_to_expire()
    return stored


@router.get("")
def list_aliases(paging: Annotated[Paging, Query()], service: ServiceDependency) -> AliasPage:
    """By name."""
    found, next_cursor = aliases.page(service.db, paging.limit, paging.cursor)
    return AliasPage(aliases=found, next_cursor=next_cursor)


@router.get("/{name}")
def get_alias(name: str, service: ServiceDependency) -> Alias:
    return aliases.get(service.db, name)


@router.delete("/{name}", status_code=204)
async def delete_alias(name: str, service: ServiceDependency) -> None:
    """Its rule set stays."""
    await run_in_threadpool(aliases.delete, service.db, name)
    await service.wait_for_lookups_to_expire()
