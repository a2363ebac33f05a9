"""Whether a search for rules may leave some out to stay quick, and telling the user when it did."""

from typing import Any, Self

from core.jobs.params import SelectionParams
from core.mining.rule_search import SearchResult
from core.model import Notices


class ExhaustiveParams(SelectionParams):
    exhaustive: bool | None = None
    """Search every rule, however long that takes. By default only if max_antecedent_length is given. Otherwise very
    wide data has its longest rules built from the most promising items alone, with the warning `search_narrowed`."""

    @property
    def is_bounded(self) -> bool:
        return self.exhaustive is False  # a job that an earlier release queued has None

    def with_exhaustive_decided(self) -> Self:
        """For `check`, before it fills in a length. Stored parameters no longer show which of them were given."""
        if self.exhaustive is not None:
            return self
        return self.with_values(exhaustive="max_antecedent_length" in self.model_fields_set)


def narrowing_details(found: SearchResult) -> dict[str, Any]:
    """Return the rule set's record of what was left out, since it may outlive its job. It is empty if nothing was."""
    details = {"exhaustive_length": found.stopped_at, "n_skipped_consequents": found.n_skipped_consequents}
    return {name: value for name, value in details.items() if value}


def warn_if_narrowed(found: SearchResult, max_length: int, notices: Notices) -> None:
    """Say what `search_bounded` left out, if anything."""
    if found.stopped_at is not None:
        conditions = "1 condition" if found.stopped_at == 1 else f"up to {found.stopped_at} conditions"
        notices.add(
            "search_narrowed",
            f"There are too many rules of up to {max_length} conditions to search them all quickly. Those of "
            f"{conditions} were searched in full. Longer ones were built only from the items of the strongest shorter "
            "rules, so some may be missing. To search all, give exhaustive: true, best with fewer items or columns.",
        )
    notices.add(
        "consequents_skipped",
        f"There are too many pairs of items to search them all quickly, so the {found.n_skipped_consequents:,} rarest "
        "items were not tried as consequents. Give a target or consequent_items, or exhaustive: true to try them all.",
        found.n_skipped_consequents,
    )
