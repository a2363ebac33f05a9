"""What the kinds that apply a stored rule set share."""

from typing import TypeVar

from pydantic import Field

from core.errors import InvalidInput, quote_list
from core.jobs.kind import DatasetMetadata
from core.jobs.scope import Selected, check_scope
from core.rules.ruleset import RuleSetInfo


class Applying(Selected):
    ruleset_id: str = Field(pattern=r"^[ -~]{1,100}$")


Params = TypeVar("Params", bound=Applying)


def check_applies(params: Params, metadata: DatasetMetadata, with_target: bool) -> tuple[Params, RuleSetInfo]:
    ruleset_id, info = metadata.ruleset(params.ruleset_id)
    if info.takes_baskets == (metadata.profile.layout == "table"):
        found = "baskets" if info.takes_baskets else "a table"
        raise InvalidInput(
            "wrong_layout",
            f"The rules were found in {found}, but the data set has the layout {metadata.profile.layout}.",
        )
    names, needed = metadata.profile.names, [*info.columns, *([info.target] if with_target and info.target else [])]
    if absent := [name for name in needed if names.get(name) is None]:
        raise InvalidInput(
            "missing_columns", f"The rules need the columns {quote_list(absent)}, which the data set lacks."
        )
    return check_scope(params, metadata).model_copy(update={"ruleset_id": ruleset_id}), info
