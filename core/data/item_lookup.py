"""Finding the items that a user names. Every place where an item can be typed comes through here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from core.data.condition_text import parse_condition
from core.data.conditions import ColumnCondition, Equals, HasProduct, InSet, NotEquals
from core.data.items import Feature, Item
from core.data.table import name_key
from core.data.values import Value, ValueIndex, as_number, as_text, value_key


class ItemLookup:
    """An item's own name comes first, then a product's label, then a condition such as `AGE = 30.0`."""

    def __init__(self, items: Sequence[Item], features: Sequence[Feature], fold_case: bool) -> None:
        self._items = items
        self._fold_case = fold_case
        self._names = ValueIndex((item.name for item in items), fold_case)
        self._features = {name_key(feature.name): feature for feature in features}

    def find(self, typed: Value) -> int | None:
        """One item. Of several products with the same label, this is the commonest."""
        item_id = self._names.get(typed)
        if item_id is not None:
            return item_id
        text = as_text(typed)
        item_ids = self._ids_by_label.get(text.casefold()) or self._with_condition(text)
        return max(item_ids, key=lambda item_id: self._items[item_id].n_rows, default=None)

    def find_all(self, typed: str) -> list[int]:
        """One item, or all the products with a label, or all the items of a column."""
        item_id = self._names.get(typed)
        if item_id is not None:
            return [item_id]
        key = name_key(typed)
        grouped = [*self._ids_by_label.get(key, ()), *self._ids_by_column.get(key, ())]
        return grouped or self._with_condition(as_text(typed))

    def find_in_any_case(self, typed: str) -> list[int]:
        """All the items whose names differ from this one in letter case at most."""
        return self._ids_by_name_key.get(name_key(typed), [])

    @cached_property
    def _ids_by_name_key(self) -> dict[str, list[int]]:
        item_ids = defaultdict(list)
        for item_id, item in enumerate(self._items):
            item_ids[name_key(item.name)].append(item_id)
        return dict(item_ids)

    @cached_property
    def _ids_by_label(self) -> dict[str, list[int]]:
        item_ids = defaultdict(list)
        for item_id, item in enumerate(self._items):
            if item.label:
                item_ids[item.label.casefold()].append(item_id)
        return dict(item_ids)

    @cached_property
    def _ids_by_column(self) -> dict[str, list[int]]:
        item_ids = defaultdict(list)
        for item_id, item in enumerate(self._items):
            if item.column is not None:
                item_ids[name_key(item.column)].append(item_id)
        return dict(item_ids)

    @cached_property
    def _ids_by_condition(self) -> dict[ColumnCondition | None, list[int]]:
        item_ids = defaultdict(list)
        for item_id, item in enumerate(self._items):
            if not isinstance(item.condition, HasProduct):
                item_ids[self._canonical(item.condition)].append(item_id)
        return dict(item_ids)

    def _with_condition(self, text: str) -> list[int]:
        for spelling in (text, text.casefold()):
            for condition in parse_condition(spelling):
                canonical = self._canonical(condition)
                if canonical and canonical in self._ids_by_condition:
                    return self._ids_by_condition[canonical]
        return []

    def _canonical(self, condition: ColumnCondition) -> ColumnCondition | None:
        """The one spelling of a condition that all its spellings share; None if there is no such column."""
        feature = self._features.get(name_key(condition.column))
        if feature is None:
            return None
        if isinstance(condition, InSet):
            keys = {value_key(text, self._fold_case) for text in condition.texts}
            return InSet(feature.name, tuple(sorted(keys)))
        if not isinstance(condition, Equals | NotEquals):
            return replace(condition, column=feature.name)
        if feature.type == "nominal":
            return replace(condition, column=feature.name, text=value_key(condition.text, self._fold_case))
        number = condition.number
        if number is None:
            number = as_number(condition.text, feature.type, feature.notation)
        return replace(condition, column=feature.name, text=repr(number))
