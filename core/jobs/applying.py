"""What the kinds that apply a stored rule set share."""

from typing import TypeVar

from pydantic import Field

from core.errors import InvalidInput, quote_list
from core.jobs.checks import check_selection
from core.jobs.kind import DatasetMetadata
from core.jobs.params import SelectionParams
from core.rules.ruleset import RuleSetInfo


class ApplyParams(SelectionParams):
    ruleset_id: str = Field(pattern=r"^[ -~]{1,100}$")


Params = TypeVar("Params", bound=ApplyParams)


def check_applies(params: Params, metadata: DatasetMetadata, needs_target: bool) -> tuple[Params, RuleSetInfo]:
    """Check that the rule set suits the data set. An alias in the parameters becomes the id that it names now."""
    profile = metadata.profile
    ruleset_id, info = metadata.ruleset(params.ruleset_id)
    if info.takes_baskets == profile.is_table:
        mined_in = "baskets" if info.takes_baskets else "a table"
        raise InvalidInput(
            "wrong_layout", f"The rules were found in {mined_in}, but the data set has the layout {profile.layout}."
        )
    needed = list(info.columns)
    if needs_target and info.target:
        needed.append(info.target)
    names = profile.names
    if absent := [name for name in needed if names.get(name) is None]:
        raise InvalidInput(
            "missing_columns", f"The rules need the columns {quote_list(absent)}, which the data set lacks."
        )
    check_selection(params, metadata)
    return params.with_values(ruleset_id=ruleset_id), info
