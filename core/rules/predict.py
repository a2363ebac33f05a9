"""Predictions from raw values. One row, a batch and a whole data set all end in `Predictor.decide`."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from core.data.column_encoder import MISSING
from core.data.ragged import Ragged
from core.data.table import NameIndex
from core.data.where import Value, as_text
from core.errors import InvalidInput, quote_list
from core.rules.decision import PROCEDURES, Decisions, Inputs
from core.rules.matching import build_trie, match
from core.rules.recommend import encode_baskets
from core.rules.ruleset import RuleSet
from core.rules.views import as_objects

_PAIRS_AT_ONCE = 1 << 22  # of a row and a rule; bounds the memory for the rules that fire


class Predictor:
    def __init__(self, ruleset: RuleSet) -> None:
        info = ruleset.info
        if not (info.classifier and info.classes):
            raise InvalidInput(
                "not_a_classifier",
                f"A rule set of the kind {info.kind} does not classify. Use /recommend, or the job kind train.",
            )
        self.ruleset, self.classifier, self.classes = ruleset, info.classifier, info.classes
        self.rules = ruleset.take(np.arange(info.n_rules))
        self._trie = build_trie(self.rules.antecedents)
        numbers = {name: number for number, name in enumerate(self.classes)}
        items = ruleset.vocabulary.items
        self.rule_classes = np.array(
            [numbers[items[i].class_name] for i in self.rules.consequents.values.tolist()], int
        )
        self.preference = np.argsort(-np.array(self.classifier.priors), kind="stable")
        self._inputs = Inputs(self.classifier, self.rules.columns, self.rule_classes, self.preference)
        self._default = numbers[self.classifier.default_class]

    @staticmethod
    def of(ruleset: RuleSet) -> "Predictor":
        return ruleset.cache.get((ruleset.id, "predictor"), lambda: Predictor(ruleset))

    @property
    def nbytes(self) -> int:
        return self.ruleset.nbytes + 2000 * len(self.rules)

    def decide(self, baskets: Ragged, threshold: float | None = None) -> Decisions:
        if baskets.size > (step := _PAIRS_AT_ONCE // max(256, len(self.rules)) + 1):
            starts = range(0, baskets.size, step)
            parts = [Ragged(baskets.offsets[start : start + step + 1], baskets.values) for start in starts]
            labels, scores, rules = zip(*(self.decide(part, threshold) for part in parts), strict=True)
            return Decisions(np.concatenate(labels), np.concatenate(scores), Ragged.concat(rules))
        decided = PROCEDURES[self.classifier.procedure](self._inputs, match(self._trie, baskets))
        if len(none := np.flatnonzero(decided.rules.lengths == 0)):
            decided.labels[none], decided.scores[none] = self._default, self.classifier.default_scores
        if threshold is not None:
            positive = self._positive_class()
            decided.labels[:] = np.where(decided.scores[:, positive] >= threshold, positive, 1 - positive)
        return decided

    def _positive_class(self) -> int:
        if len(self.classes) != 2 or self.classifier.positive_class is None:
            raise InvalidInput(
                "invalid_parameter", f"threshold needs two classes, not {quote_list(self.classes)}. Leave it out."
            )
        return self.classes.index(self.classifier.positive_class)

    @cached_property
    def _columns(self) -> NameIndex:
        return NameIndex(feature.name for feature in self.ruleset.vocabulary.features)

    @cached_property
    def _rule_objects(self) -> list[dict[str, Any]]:
        return as_objects(self.ruleset, np.arange(len(self.rules)))

    def predict_rows(self, rows: list[dict[str, Value | None]], threshold: float | None = None) -> list[dict[str, Any]]:
        vocabulary, needed = self.ruleset.vocabulary, self.ruleset.info.columns
        if vocabulary.has_products:
            raise InvalidInput(
                "invalid_parameter", "This classifier was trained on baskets. Send `baskets`, not `rows`."
            )
        encoded, remarks, find, encoders = [], [], self._columns.get, vocabulary.encoders
        for row in rows:
            states, unknown = {}, []
            for name, value in row.items():
                position = find(name)
                if position is not None and (encoder := encoders[position]).feature.name not in states:
                    states[encoder.feature.name] = encoder.items[state := encoder.state(value)]
                    if encoder.known[state] or encoder.feature.name == self.ruleset.info.target:
                        continue
                unknown.append({"column": name, "value": None if value is None else as_text(value)})
            missing = [name for name in needed if name not in states]
            for name in missing:
                states[name] = encoders[self._columns.find(name, "")].items[MISSING]
            encoded.append(sorted(chain.from_iterable(states.values())))
            remarks.append({"unknown": unknown, "missing": missing})
        return self._explain(self.decide(Ragged.from_lists(encoded), threshold), remarks)

    def predict_baskets(self, baskets: list[list[Value]], threshold: float | None = None) -> list[dict[str, Any]]:
        if not self.ruleset.vocabulary.has_products:
            raise InvalidInput(
                "invalid_parameter", "This classifier was trained on a table. Send `rows`, not `baskets`."
            )
        encoded, unknown = encode_baskets(self.ruleset.vocabulary, baskets)
        remarks = [{"unknown": [{"column": None, "value": item} for item in items], "missing": []} for items in unknown]
        return self._explain(self.decide(encoded, threshold), remarks)

    def _explain(self, decided: Decisions, remarks: list[dict[str, Any]]) -> list[dict[str, Any]]:
        rows = zip(decided.labels.tolist(), decided.scores.tolist(), decided.rules.to_lists(), remarks, strict=True)
        return [
            {
                "label": self.classes[label],
                "scores": dict(zip(self.classes, scores, strict=True)),
                "rules": [self._rule_objects[rule] for rule in rules],
                "default": not rules,
                "default_basis": None if rules else self.classifier.default_basis,
                **remark,
            }
            for label, scores, rules, remark in rows
        ]
