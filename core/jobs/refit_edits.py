"""The edits of a `refit`, and the list of rules that they leave.

None of this needs the data set's rows, so a faulty edit is refused when the job is submitted.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from core.data.conditions import Equals, HasProduct, InSet, NotEquals
from core.data.items import Item
from core.data.table import ColumnType, NameIndex, name_key
from core.data.typed_conditions import ConditionReader, named_item, one_of
from core.data.values import Value, ValueIndex, as_text
from core.data.vocabulary import Vocabulary
from core.errors import InvalidInput, quote
from core.jobs.target import find_class
from core.kernels import Array
from core.model import InputModel
from core.rules.predict import Predictor
from core.rules.ruleset import RuleSet, RuleSetInfo

MAX_RULES = 1000
MAX_EDITS = 200  # of rules that are changed, and again of those that are added
MAX_CONDITIONS_PER_RULE = 20
MAX_CONDITION_LENGTH = 10_000

Rank = Annotated[int, Field(ge=1, le=MAX_RULES)]
ConditionText = Annotated[str, Field(min_length=1, max_length=MAX_CONDITION_LENGTH)]


class AddedRule(InputModel):
    antecedent: list[ConditionText] = Field(min_length=1, max_length=MAX_CONDITIONS_PER_RULE)
    """Conditions as rules show them, such as `age<=25` or `job in {clerk, driver}`. For baskets, products."""
    consequent: Value | None = None
    """The class that the rule favours. By default, the one for which it has the highest lift."""


class ChangedRule(InputModel):
    rank: Rank
    """The rank of the rule to change, in the original."""
    antecedent: list[ConditionText] = Field(min_length=1, max_length=MAX_CONDITIONS_PER_RULE)
    """All the rule's conditions, in place of those that it has."""
    consequent: Value | None = None
    """By default the rule keeps its class."""


class Edits(InputModel):
    drop: list[Rank] = Field([], max_length=MAX_RULES)
    """The ranks of the rules to leave out."""
    change: list[ChangedRule] = Field([], max_length=MAX_EDITS)
    """Rules to change."""
    add: list[AddedRule] = Field([], max_length=MAX_EDITS)
    """Rules of your own to add."""


@dataclass(frozen=True)
class CardRule:
    """A rule of the original scorecard, or of the edited one."""

    antecedent: list[Item]
    label: int | None  # a position in the original's classes; None until the rows settle it
    edit: Literal["kept", "changed", "added"]
    source: str  # how a message refers to it, such as "rule 3" or "add[0]"
    old_rank: int | None = None
    weights: Array | None = None  # (n_classes,), as stored; None if the rule is new, or its class has changed

    def __str__(self) -> str:
        return f"{self.source} ({', '.join(item.name for item in self.antecedent)})"


@dataclass(frozen=True)
class Schema:
    """What a rule can mention in a data set: a table's columns, or the products of baskets."""

    types: dict[str, ColumnType]  # by column
    categories: Callable[[str], list[str]]  # of a nominal column
    products: Vocabulary
    fold_case: bool


def card_rules(ruleset: RuleSet) -> list[CardRule]:
    """Return a scorecard's rules in rank order."""
    predictor = Predictor(ruleset)
    weights = np.asarray(predictor.rules.columns["weights"], float)
    rules = []
    for position, item_ids in enumerate(predictor.rules.antecedents.to_lists()):
        rule = CardRule(
            antecedent=[ruleset.vocabulary.items[item_id] for item_id in item_ids],
            label=int(predictor.rule_classes[position]),
            edit="kept",
            source=f"rule {position + 1}",
            old_rank=position + 1,
            weights=weights[position],
        )
        rules.append(rule)
    return rules


def apply_edits(original: RuleSet, edits: Edits, schema: Schema) -> list[CardRule]:
    """Return the rules that are kept or changed, in their order, and then those that are added."""
    _check_ranks(edits, original.info.n_rules)
    editor = _Editor(original, schema)
    changes = {change.rank: change for change in edits.change}
    rules = []
    for rank, rule in enumerate(card_rules(original), start=1):
        if rank in changes:
            with _naming(f"change of rule {rank}"):
                rules.append(editor.changed(rule, changes[rank]))
        elif rank not in edits.drop:
            with _naming(str(rule)):
                rules.append(editor.kept(rule))
    for position, added in enumerate(edits.add):
        source = f"add[{position}]"
        with _naming(source):
            rules.append(editor.added(added, source))
    if not rules:
        raise InvalidInput("invalid_parameter", "The scorecard would have no rule. Keep one, or add one.")
    if len(rules) > MAX_RULES:
        raise InvalidInput("invalid_parameter", f"The scorecard would have over {MAX_RULES:,} rules. Add fewer.")
    return rules


def find_label(typed: Value, info: RuleSetInfo, option: str) -> int:
    """Return the position of a class, which may be written as rules show it: `churned=yes`."""
    classes = info.classes or []
    text = as_text(typed)
    spellings = [text]
    prefix = f"{info.target}="
    if name_key(text).startswith(name_key(prefix)):
        spellings.append(text[len(prefix) :])
    return find_class(spellings, classes, option)


def _check_ranks(edits: Edits, n_rules: int) -> None:
    changed_ranks = [change.rank for change in edits.change]
    for option, ranks in (("drop", edits.drop), ("change", changed_ranks)):
        for rank in ranks:
            if rank > n_rules:
                raise InvalidInput(
                    "invalid_parameter", f"{option}: there is no rule {rank}. The rule set has {n_rules} rules."
                )
            if ranks.count(rank) > 1:
                raise InvalidInput("invalid_parameter", f"{option} names rule {rank} twice. Name it once.")
    for rank in changed_ranks:
        if rank in edits.drop:
            raise InvalidInput("invalid_parameter", f"Rule {rank} is in both drop and change. Choose one of them.")


@contextmanager
def _naming(subject: str) -> Iterator[None]:
    """Begin the message of an error with what it is about."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(error.code, f"{subject}: {error.detail}") from None


class _Editor:
    """Makes rules whose columns, categories and products are spelled as the new data set spells them."""

    def __init__(self, original: RuleSet, schema: Schema) -> None:
        self._schema = schema
        self._names = NameIndex(schema.types)
        self._categories = cache(schema.categories)
        self._reader = ConditionReader(schema.types, self._categories)
        self._target = original.info.target or ""
        self._info = original.info
        self._old_types = {feature.name: feature.type for feature in original.vocabulary.features}
        self._old_items = {item.name: item for item in original.vocabulary.items}

    def kept(self, rule: CardRule) -> CardRule:
        return replace(rule, antecedent=[self._carry_over(item) for item in rule.antecedent])

    def changed(self, rule: CardRule, change: ChangedRule) -> CardRule:
        label = rule.label if change.consequent is None else find_label(change.consequent, self._info, "consequent")
        weights = rule.weights if label == rule.label else None
        antecedent = self._antecedent(change.antecedent)
        return replace(rule, antecedent=antecedent, label=label, edit="changed", weights=weights)

    def added(self, added: AddedRule, source: str) -> CardRule:
        label = None if added.consequent is None else find_label(added.consequent, self._info, "consequent")
        return CardRule(self._antecedent(added.antecedent), label, edit="added", source=source)

    def _antecedent(self, texts: list[str]) -> list[Item]:
        items = {item.condition: item for text in texts for item in self._read(text)}
        if any(name_key(item.column or "") == name_key(self._target) for item in items.values()):
            raise InvalidInput(
                "invalid_condition", f"Column {quote(self._target)} is the target, so no condition may be on it."
            )
        if len(items) > MAX_CONDITIONS_PER_RULE:
            raise InvalidInput("invalid_condition", f"A rule may have {MAX_CONDITIONS_PER_RULE} conditions at most.")
        return list(items.values())

    def _read(self, text: str) -> list[Item]:
        if self._schema.products.items:
            product = self._product(text)
            if product is None:
                raise InvalidInput(
                    "unknown_item", f"There is no product {quote(text)}. The data set's /items lists them."
                )
            return [product]
        if text in self._old_items:  # its number may be in the notation of the original's file, such as 1.234,5
            return [self._carry_over(self._old_items[text])]
        with _naming(quote(text)):
            return self._reader.read(text)

    def _product(self, text: str) -> Item | None:
        item_id = self._schema.products.find(text)
        return None if item_id is None else self._schema.products.items[item_id]

    def _carry_over(self, item: Item) -> Item:
        """Return an item of the original as an item of the new data set."""
        condition = item.condition
        if isinstance(condition, HasProduct):
            return self._product(condition.product) or item
        column = self._same_column(condition.column)
        if isinstance(condition, InSet):
            return named_item(one_of(column, (self._spelling(column, text) for text in condition.texts)))
        if isinstance(condition, Equals | NotEquals) and condition.number is None:
            return named_item(replace(condition, column=column, text=self._spelling(column, condition.text)))
        return Item(column + item.name.removeprefix(condition.column), replace(condition, column=column))

    def _same_column(self, old_name: str) -> str:
        position = self._names.get(old_name)
        if position is None:
            raise InvalidInput(
                "missing_columns", f"The data set lacks the column {quote(old_name)}. Drop or change the rule."
            )
        name = self._names.names[position]
        if self._schema.types[name] != self._old_types[old_name]:
            raise InvalidInput(
                "wrong_column_type",
                f"Column {quote(name)} was {self._old_types[old_name]} in training, and is {self._schema.types[name]} "
                "in this data set. See the data set's warnings and its option `categorical`, or drop the rule.",
            )
        return name

    def _spelling(self, column: str, category: str) -> str:
        categories = self._categories(column)
        position = ValueIndex(categories, self._schema.fold_case).get(category)
        return category if position is None else categories[position]
