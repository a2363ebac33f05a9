"""PMML 4.4: a RuleSetModel of a first-match classifier, and an AssociationModel of rules that do not classify.

A scorecard's RegressionModel comes from `pmml_scorecard`. The document is written a line at a time, because it can hold
a million rules.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import islice

import numpy as np

from core.data.conditions import Condition, Equals, HasProduct, InSet, NotEquals
from core.data.items import Feature
from core.data.ragged import Ragged
from core.errors import cannot_export, quote
from core.exports.pmml_fields import InputField, make_field
from core.exports.pmml_scorecard import RegressionModel
from core.exports.pmml_xml import element, start_tag
from core.exports.selection import Selection
from core.rules.predict import Predictor
from core.rules.ruleset import RECOMMENDER, Rules, RuleSet

MAX_RULES = 1_000_000
_N_RECOMMENDATIONS = 5  # as /recommend gives by default
_LINES_PER_BLOCK = 10_000
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    """Yield the document in blocks."""
    if ruleset.info.kind == RECOMMENDER:
        raise cannot_export("pmml", "ranks single rules, and cannot add up a recommender's weights", instead="rulemine")
    _check_characters(_texts_of(ruleset))
    lines = _document(ruleset, selection)
    while block := list(islice(lines, _LINES_PER_BLOCK)):
        yield ("\n".join(block) + "\n").encode()


def _check_characters(texts: Iterable[str]) -> None:
    for text in texts:
        if _NOT_IN_XML.search(text):
            why = f"is XML, which cannot hold the control character in {quote(text)}"
            raise cannot_export("pmml", why, instead="jsonl")


def _texts_of(ruleset: RuleSet) -> Iterator[str]:
    """Yield the user's texts that the document may hold."""
    for item in ruleset.vocabulary.items:
        yield item.name
        yield item.label or ""
        if isinstance(item.condition, Equals | NotEquals):
            yield item.condition.text
        elif isinstance(item.condition, InSet):
            yield from item.condition.texts
    if ruleset.info.classifier and ruleset.info.classifier.if_unknown is not None:
        for feature in ruleset.vocabulary.features:
            if feature.name in ruleset.info.columns:
                yield from feature.values or []
    yield from ruleset.info.columns
    yield ruleset.info.target or ""


def _document(ruleset: RuleSet, selection: Selection) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">'
    yield element("Header", [element("Application", name="rulemine", version=version("rulemine"))])
    if ruleset.info.classifier:
        yield from _classifier_model(Predictor.of(ruleset), selection)
    else:
        yield from _association_model(ruleset, selection)
    yield "</PMML>"


def _association_model(ruleset: RuleSet, selection: Selection) -> Iterator[str]:
    """Yield the data dictionary, and the model: its items, its itemsets, and rules that refer to those by id."""
    selection.check_at_most(ruleset, MAX_RULES, "pmml")
    rules = Rules.concat([chunk.take(selection.wanted.rows(ruleset, chunk)) for _, chunk in ruleset.scan()])
    used_items = np.union1d(rules.antecedents.values, rules.consequents.values).tolist()
    _check_needs_no_case_folding(ruleset, used_items)
    itemset_ids: dict[tuple[int, ...], int] = {}
    antecedent_ids = _number_itemsets(rules.antecedents, itemset_ids)
    consequent_ids = _number_itemsets(rules.consequents, itemset_ids)
    supports = ruleset.values(rules, "support").tolist()
    # PMML has no undefined measure, which a rule has if one of its sides never occurs.
    confidences = np.nan_to_num(ruleset.values(rules, "confidence")).tolist()
    lifts = np.nan_to_num(ruleset.values(rules, "lift")).tolist()

    yield element("DataDictionary", [_categorical_field("transaction"), _categorical_field("item")])
    yield start_tag(
        "AssociationModel",
        functionName="associationRules",
        algorithmName=ruleset.info.kind,
        numberOfTransactions=ruleset.info.n_rows,
        minimumSupport=min(supports, default=0),
        minimumConfidence=min(confidences, default=0),
        numberOfItems=len(used_items),
        numberOfItemsets=len(itemset_ids),
        numberOfRules=len(rules),
    )
    mining_fields = [
        element("MiningField", name="transaction", usageType="group"),
        element("MiningField", name="item", usageType="active"),
    ]
    yield element("MiningSchema", mining_fields)
    yield element("Output", list(_output_fields()))
    for item_id in used_items:
        item = ruleset.vocabulary.items[item_id]
        yield element("Item", id=item_id + 1, value=item.name, mappedValue=item.label)

    # These lines hold only numbers, which need no escaping, and there may be millions.
    for items, itemset_id in itemset_ids.items():
        members = "".join(f'<ItemRef itemRef="{item_id + 1}"/>' for item_id in items)
        yield f'<Itemset id="{itemset_id}" numberOfItems="{len(items)}">{members}</Itemset>'
    for i in range(len(rules)):
        yield (
            f'<AssociationRule id="{i + 1}" antecedent="{antecedent_ids[i]}" consequent="{consequent_ids[i]}" '
            f'support="{supports[i]}" confidence="{confidences[i]}" lift="{lifts[i]}"/>'
        )
    yield "</AssociationModel>"


def _check_needs_no_case_folding(ruleset: RuleSet, item_ids: Iterable[int]) -> None:
    """A scorer compares a basket's items letter for letter, and PMML's functions do not apply to a basket."""
    if not ruleset.info.fold_case:
        return
    names = (ruleset.vocabulary.names[item_id] for item_id in item_ids)
    if any(name.lower() != name.upper() for name in names):
        why = "matches a basket's items letter for letter, and these rules are from data that was read with fold_case"
        raise cannot_export("pmml", why, instead="rulemine")


def _output_fields() -> Iterator[str]:
    """Yield the OutputFields of the most confident rules that add to a basket, and one that lists all such rules.

    PMML ranks rules and not items, so an item comes again for each further rule that leads to it.
    """
    for rank in range(1, _N_RECOMMENDATIONS + 1):
        yield _output_field(f"recommendation_{rank}", "consequent", rank)
        yield _output_field(f"confidence_{rank}", "confidence", rank)
        yield _output_field(f"rule_{rank}", "ruleId", rank)
    yield _output_field("recommendations", "consequent", rank=None)


def _output_field(name: str, rule_feature: str, rank: int | None) -> str:
    """Return the OutputField of something about the rule of this rank or, with no rank, about every rule."""
    is_number = rule_feature == "confidence"
    return element(
        "OutputField",
        name=name,
        optype="continuous" if is_number else "categorical",
        dataType="double" if is_number else "string",
        feature="ruleValue",
        ruleFeature=rule_feature,
        algorithm="exclusiveRecommendation",
        rankBasis="confidence",
        rankOrder="descending",
        rank=rank or 0,
        isMultiValued=int(rank is None),
    )


def _number_itemsets(itemsets: Ragged, ids: dict[tuple[int, ...], int]) -> list[int]:
    """Return each itemset's id. One that is not yet in `ids` is added there, with the next number from 1."""
    return [ids.setdefault(tuple(items), len(ids) + 1) for items in itemsets.to_lists()]


def _categorical_field(name: str | None, values: Sequence[str] = ()) -> str:
    return element("DataField", values, name=name, optype="categorical", dataType="string")


def _classifier_model(predictor: Predictor, selection: Selection) -> Iterator[str]:
    """Yield the data dictionary and the model of a classifier."""
    info = predictor.ruleset.info
    classifier = predictor.classifier
    features = [feature for feature in predictor.ruleset.vocabulary.features if feature.name in info.columns]
    _check_expressible(predictor, features)
    selection.check_unfiltered("pmml")

    column_names = {feature.name for feature in predictor.ruleset.vocabulary.features}
    fields = {feature.name: make_field(feature, column_names, info.fold_case) for feature in features}

    yield "<DataDictionary>"
    yield from map(_categorical_field, fields)
    yield _categorical_field(info.target, [element("Value", value=name) for name in predictor.classes])
    yield "</DataDictionary>"

    mining_fields = [element("MiningField", name=feature.name, invalidValueTreatment="asIs") for feature in features]
    mining_fields.append(element("MiningField", name=info.target, usageType="target"))
    mining_schema = element("MiningSchema", mining_fields)
    if classifier.procedure == "first_match":
        yield from _rule_set_model(predictor, fields, mining_schema)
    else:
        yield from RegressionModel(predictor, fields).lines(mining_schema)


def _rule_set_model(predictor: Predictor, fields: dict[str, InputField], mining_schema: str) -> Iterator[str]:
    """Yield the model of a classifier whose first matching rule decides."""
    classifier = predictor.classifier
    yield start_tag("RuleSetModel", functionName="classification", algorithmName=classifier.method)
    yield mining_schema
    yield "<LocalTransformations>"
    for field in fields.values():
        yield from field.derived_fields()
    yield "</LocalTransformations>"
    default_label = predictor.classes.index(classifier.default_class)
    yield start_tag(
        "RuleSet",
        recordCount=predictor.ruleset.info.n_rows,
        defaultScore=classifier.default_class,
        defaultConfidence=classifier.default_scores[default_label],
    )
    yield element("RuleSelectionMethod", criterion="firstHit")
    yield from _simple_rules(predictor, fields)
    yield "</RuleSet></RuleSetModel>"


def _check_expressible(predictor: Predictor, features: Sequence[Feature]) -> None:
    """Refuse a classifier that neither model can hold, and name a format that can."""
    classifier = predictor.classifier
    takes_baskets = predictor.ruleset.info.takes_baskets
    instead = "rulemine" if takes_baskets or classifier.procedure == "mean" else "sql"
    is_scorecard = classifier.procedure == "sum" and classifier.probabilities
    if classifier.procedure != "first_match" and not is_scorecard:
        raise cannot_export("pmml", f"has no rules that vote, as those of {classifier.method} do", instead)
    if takes_baskets or any(feature.type == "date" for feature in features):
        raise cannot_export("pmml", "classifies by numbers and categories, not by baskets or dates", instead)


def _simple_rules(predictor: Predictor, fields: dict[str, InputField]) -> Iterator[str]:
    items = predictor.ruleset.vocabulary.items
    columns = predictor.rules.columns
    for rule, antecedent in enumerate(predictor.rules.antecedents.to_lists()):
        label = predictor.rule_classes[rule]
        yield element(
            "SimpleRule",
            [_conjunction([items[item_id].condition for item_id in antecedent], fields)],
            id=rule + 1,
            score=predictor.classes[label],
            recordCount=columns["antecedent_count"][rule],
            nbCorrect=columns["count"][rule],
            confidence=columns["class_shares"][rule, label],
        )


def _conjunction(conditions: Sequence[Condition], fields: dict[str, InputField]) -> str:
    """Return the predicate that holds where all the conditions do."""
    predicates = []
    for condition in conditions:
        if isinstance(condition, HasProduct):
            raise ValueError("a product is not a column of a table")
        predicates += fields[condition.column].predicates(condition)
    if not predicates:
        return "<True/>"
    if len(predicates) == 1:
        return predicates[0]
    return element("CompoundPredicate", predicates, booleanOperator="and")
