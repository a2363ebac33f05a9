"""What the kinds that apply a stored rule set share."""

from typing import Annotated, TypeVar

from pydantic import Field

from core.data.profile import Profile
from core.errors import InvalidInput, quote_list
from core.jobs.checks import check_selection
from core.jobs.kind import DatasetMetadata
from core.jobs.params import SelectionParams
from core.rules.ruleset import RuleSetInfo

RuleSetName = Annotated[str, Field(pattern=r"^[ -~]{1,100}$")]  # an id or an alias


class ApplyParams(SelectionParams):
    ruleset_id: RuleSetName
    """The id or alias of the rule set to use."""


Params = TypeVar("Params", bound=ApplyParams)


def check_applies(params: Params, metadata: DatasetMetadata, needs_target: bool) -> tuple[Params, RuleSetInfo]:
    """Check that the rule set suits the data set. An alias in the parameters becomes the id that it names now."""
    ruleset_id, info = metadata.ruleset(params.ruleset_id)
    check_suits(info, metadata.profile, needs_target)
    check_selection(params, metadata)
    return params.with_values(ruleset_id=ruleset_id), info


def check_suits(info: RuleSetInfo, profile: Profile, needs_target: bool, subject: str = "The rules") -> None:
    """Refuse a data set of the wrong layout, or one that lacks a column. `subject` starts the error's sentence."""
    check_same_layout(info, profile, subject)
    needed = [*info.columns, *info.levels]
    if needs_target and info.target:
        needed.append(info.target)
    names = profile.names
    if absent := [name for name in needed if names.get(name) is None]:
        raise InvalidInput(
            "missing_columns", f"{subject} need the columns {quote_list(absent)}, which the data set lacks."
        )


def check_same_layout(info: RuleSetInfo, profile: Profile, subject: str = "The rules") -> None:
    """Refuse a table for rules that were found in baskets, and the reverse."""
    if info.takes_baskets == profile.is_table:
        mined_in = "baskets" if info.takes_baskets else "a table"
        raise InvalidInput(
            "wrong_layout", f"{subject} were found in {mined_in}, but the data set has the layout {profile.layout}."
        )


def columns_to_apply(params: ApplyParams, metadata: DatasetMetadata) -> list[str] | None:
    """The columns that are read to apply the rule set: all those of a table, and a few of order lines."""
    if metadata.profile.is_table:
        return None
    _, info = metadata.ruleset(params.ruleset_id)
    return [*params.where, *info.columns, *info.levels, *filter(None, [info.target])]
