"""Which fixes can be added to the options that were sent."""

from collections.abc import Iterable

from pydantic import ValidationError

from core.data.options import ReadOptions
from core.data.table import name_key
from core.fixes import Fix, OptionValue

_LIST_OPTIONS = {"basket_column", "ignore_columns", "missing", "categorical", "numeric"}


def with_fix(options: ReadOptions, fix: Fix) -> ReadOptions:
    """The options after a fix that `applicable_fixes` has returned."""
    return ReadOptions(**(_sent(options) | fix["options"]))


def applicable_fixes(fixes: Iterable[Fix], options: ReadOptions) -> list[Fix]:
    """Leave out each fix that contradicts the options, adds nothing to them, makes them invalid or repeats another.

    A list in a fix is extended by the values that were sent. So the fix has the same effect whether it replaces those
    values, as in a dict, or is appended to them, as in a query.

    >>> fixes = [Fix(label="A", options={"layout": "table"}), Fix(label="B", options={"missing": ["NA"]})]
    >>> applicable_fixes(fixes, ReadOptions(layout="baskets", missing=["?"]))
    [{'label': 'B', 'options': {'missing': ['?', 'NA']}}]
    """
    applicable = []
    outcomes = [options]
    for fix in fixes:
        completed = Fix(label=fix["label"], options=_options_to_add(fix, options))
        try:
            outcome = with_fix(options, fix=completed)
        except ValidationError:
            continue
        if outcome not in outcomes and not _contradicts(outcome, options):
            applicable.append(_without_repeats(completed, options))
            outcomes.append(outcome)
    return applicable


def _sent(options: ReadOptions) -> dict[str, OptionValue]:
    """The options that differ from their defaults. Stored options do not tell a default that was sent from none."""
    return options.model_dump(exclude_defaults=True)


def _options_to_add(fix: Fix, options: ReadOptions) -> dict[str, OptionValue]:
    sent = _sent(options)
    to_add = dict(fix["options"])
    for name in _LIST_OPTIONS & sent.keys() & to_add.keys():
        to_add[name] = list(dict.fromkeys(_as_list(sent[name]) + _as_list(to_add[name])))
    return to_add


def _as_list(value: OptionValue) -> list[str]:
    return value if isinstance(value, list) else [str(value)]


def _contradicts(outcome: ReadOptions, options: ReadOptions) -> bool:
    single_valued = _sent(options).keys() - _LIST_OPTIONS
    changes_a_value = any(getattr(outcome, name) != getattr(options, name) for name in single_valued)
    categorical_keys = set(map(name_key, outcome.categorical))
    gives_column_two_types = not categorical_keys.isdisjoint(map(name_key, outcome.numeric))
    return changes_a_value or gives_column_two_types


def _without_repeats(fix: Fix, options: ReadOptions) -> Fix:
    """Leave out the single values that were sent already, perhaps in another spelling, such as `tab` for a tab."""
    repeated = _sent(options).keys() - _LIST_OPTIONS
    kept = {name: value for name, value in fix["options"].items() if name not in repeated}
    return Fix(label=fix["label"], options=kept)
