"""PMML 4.4: a RuleSetModel of a first-match classifier, and an AssociationModel of other rules."""

import math
import re
from collections.abc import Iterator
from importlib.metadata import version
from itertools import chain, islice
from xml.sax.saxutils import quoteattr

import numpy as np

from core.data.conditions import Equals, InInterval, NotEquals
from core.data.items import Item
from core.data.notation import NO_NUMBER
from core.errors import cannot_export, quote
from core.exports.selection import Selection
from core.rules.predict import Predictor
from core.rules.ruleset import Rules, RuleSet

MAX_RULES = 1_000_000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(ruleset: RuleSet, selection: Selection) -> Iterator[bytes]:
    texts = chain(ruleset.vocabulary.names, (item.label or "" for item in ruleset.vocabulary.items))
    if odd := next(filter(_NOT_XML.search, texts), None):
        raise cannot_export("pmml", f"is XML, which cannot hold the control character in {quote(odd)}", "jsonl")
    model = (_rule_set_model if ruleset.info.classifier else _association_model)(ruleset, selection)
    lines = chain(
        ['<?xml version="1.0" encoding="UTF-8"?>', '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4">'],
        [_element("Header", _element("Application", name="rulemine", version=version("rulemine")))],
        model,
        ["</PMML>"],
    )
    while block := list(islice(lines, 10_000)):
        yield ("\n".join(block) + "\n").encode()


def _start(tag: str, /, **attributes: object) -> str:
    pairs = (f" {name}={quoteattr(str(value))}" for name, value in attributes.items() if value is not None)
    return f"<{tag}{''.join(pairs)}>"


def _element(tag: str, /, *children: str, **attributes: object) -> str:
    start = _start(tag, **attributes)
    return f"{start}{''.join(children)}</{tag}>" if children else f"{start[:-1]}/>"


def _association_model(ruleset: RuleSet, selection: Selection) -> Iterator[str]:
    selection.check_at_most(ruleset, MAX_RULES, "pmml")
    rules = Rules.concat([chunk.take(selection.wanted.rows(ruleset, chunk)) for _, chunk in ruleset.scan()])
    itemsets: dict[tuple[int, ...], int] = {}
    sides = [
        [itemsets.setdefault(tuple(items), len(itemsets) + 1) for items in side.to_lists()]
        for side in (rules.antecedents, rules.consequents)
    ]
    used = np.union1d(rules.antecedents.values, rules.consequents.values).tolist()
    measures = [ruleset.values(rules, name).tolist() for name in ("support", "confidence", "lift")]
    fields = {"transaction": "group", "item": "active"}
    yield _element(
        "DataDictionary", *(_element("DataField", name=n, optype="categorical", dataType="string") for n in fields)
    )
    yield _start(
        "AssociationModel",
        functionName="associationRules",
        algorithmName=ruleset.info.kind,
        numberOfTransactions=ruleset.info.n_rows,
        minimumSupport=min(measures[0], default=0),
        minimumConfidence=min(measures[1], default=0),
        numberOfItems=len(used),
        numberOfItemsets=len(itemsets),
        numberOfRules=len(rules),
    )
    yield _element("MiningSchema", *(_element("MiningField", name=n, usageType=use) for n, use in fields.items()))
    for number in used:
        item = ruleset.vocabulary.items[number]
        yield _element("Item", id=number + 1, value=item.name, mappedValue=item.label)
    # These lines hold only numbers, and there may be millions.
    for items, number in itemsets.items():
        members = "".join(f'<ItemRef itemRef="{item + 1}"/>' for item in items)
        yield f'<Itemset id="{number}" numberOfItems="{len(items)}">{members}</Itemset>'
    for number, (antecedent, consequent, support, confidence, lift) in enumerate(zip(*sides, *measures, strict=True)):
        yield (
            f'<AssociationRule id="{number + 1}" antecedent="{antecedent}" consequent="{consequent}" '
            f'support="{support}" confidence="{confidence}" lift="{lift}"/>'
        )
    yield "</AssociationModel>"


def _rule_set_model(ruleset: RuleSet, selection: Selection) -> Iterator[str]:
    info, predictor = ruleset.info, Predictor.of(ruleset)
    classifier, classes = predictor.classifier, predictor.classes
    features = [feature for feature in ruleset.vocabulary.features if feature.name in info.columns]
    instead = "rulemine" if info.takes_baskets or classifier.procedure == "mean" else "sql"
    if classifier.procedure != "first_match":
        raise cannot_export("pmml", f"has no rules that vote, as those of {classifier.method} do", instead)
    if info.takes_baskets or any(feature.type == "date" for feature in features):
        raise cannot_export("pmml", "classifies by numbers and categories, not by baskets or dates", instead)
    selection.check_whole("pmml")

    yield "<DataDictionary>"
    for feature in features:
        nominal = feature.type == "nominal"
        gaps = (_element("Value", value=text, property="missing") for text in ("", *(() if nominal else NO_NUMBER)))
        kind = (
            {"optype": "categorical", "dataType": "string"}
            if nominal
            else {"optype": "continuous", "dataType": "double"}
        )
        yield _element("DataField", *gaps, name=feature.name, **kind)
    values = (_element("Value", value=name) for name in classes)
    yield _element("DataField", *values, name=info.target, optype="categorical", dataType="string")
    yield "</DataDictionary>"
    yield _start("RuleSetModel", functionName="classification", algorithmName=classifier.method)
    inputs = (_element("MiningField", name=feature.name, invalidValueTreatment="asIs") for feature in features)
    yield _element("MiningSchema", *inputs, _element("MiningField", name=info.target, usageType="target"))
    default_confidence = classifier.default_scores[classes.index(classifier.default_class)]
    yield _start(
        "RuleSet", recordCount=info.n_rows, defaultScore=classifier.default_class, defaultConfidence=default_confidence
    )
    yield _element("RuleSelectionMethod", criterion="firstHit")
    columns = predictor.rules.columns
    for number, items in enumerate(predictor.rules.antecedents.to_lists()):
        tests = [test for item in items for test in _predicates(ruleset.vocabulary.items[item])] or ["<True/>"]
        label = predictor.rule_classes[number]
        yield _element(
            "SimpleRule",
            _element("CompoundPredicate", *tests, booleanOperator="and") if len(tests) > 1 else tests[0],
            id=number + 1,
            score=classes[label],
            recordCount=columns["antecedent_count"][number],
            nbCorrect=columns["count"][number],
            confidence=columns["class_shares"][number, label],
        )
    yield "</RuleSet></RuleSetModel>"


def _predicates(item: Item) -> list[str]:
    tests: list[tuple[str, object]] = [("isMissing", None)]
    match item.condition:
        case InInterval(low=low, high=high):
            ends = [("greaterThan", low), ("lessOrEqual", high)]
            tests = [(operator, end) for operator, end in ends if math.isfinite(end)]
        case Equals(text=text, number=number):
            tests = [("equal", text if number is None else number)]
        case NotEquals(text=text, number=number):
            tests = [("notEqual", text if number is None else number)]
    return [_element("SimplePredicate", field=item.column, operator=operator, value=value) for operator, value in tests]
