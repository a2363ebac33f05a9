"""Predictions from raw values. One row, a batch and a whole data set all end in `Predictor.decide`."""

from functools import cached_property
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from core.data.column_encoder import MISSING, Gap
from core.data.dataset import Dataset
from core.data.ragged import Ragged
from core.data.table import NameIndex
from core.data.values import Value, as_text
from core.errors import InvalidInput, quote_list
from core.kernels import Array
from core.rules.decision import PROCEDURES, DecisionInputs, Decisions, sum_shares
from core.rules.gaps import PartialRules, gap_finder
from core.rules.matching import build_trie, match
from core.rules.reasons import Explainer
from core.rules.recommend import encode_baskets
from core.rules.ruleset import RuleSet
from core.rules.views import as_objects

# Every rule may fire for every basket, so baskets are decided in batches that bound the number of such pairs.
_MAX_PAIRS_PER_BATCH = 1 << 22
_MAX_BATCH_SIZE = 1 << 14
_BYTES_PER_RULE = 2500  # a rough size with its JSON object and its sentence, for the cache's accounts


class _Remarks(NamedTuple):
    """What a prediction says of its input."""

    unknown: list[dict[str, str | None]]  # the columns and values that were never seen, or could not be read
    missing: list[str]  # the needed columns that were absent
    gaps: list[Gap] | None = None  # for each of `Predictor.columns`; None if the row has no gap


class Predictor:
    """A classifier's rule set, in memory and ready to decide."""

    def __init__(self, ruleset: RuleSet) -> None:
        info = ruleset.info
        if not (info.classifier and info.classes):
            raise InvalidInput(
                "not_a_classifier",
                f"A rule set of the kind {info.kind} does not classify. Use /recommend, or the job kind train.",
            )
        self.ruleset = ruleset
        self.classifier = info.classifier
        self.classes = info.classes
        self.rules = ruleset.all_rules()

        class_numbers = {name: number for number, name in enumerate(self.classes)}
        consequents = [ruleset.vocabulary.items[item] for item in self.rules.consequents.values.tolist()]
        self.rule_classes = np.array([class_numbers[item.class_name] for item in consequents], int)
        self.preference = np.argsort(-np.array(self.classifier.priors), kind="stable")  # The commoner class wins a tie.

        items = ruleset.vocabulary.items
        read_columns = {items[item].column for item in np.unique(self.rules.antecedents.values).tolist()}
        self.columns = [name for name in info.columns if name in read_columns]  # those that some rule reads
        self._partial_rules = None
        if self.classifier.if_unknown is not None:
            self._partial_rules = PartialRules(
                ruleset.vocabulary, self.rules.antecedents, self.columns, self.classifier.if_unknown
            )

        self._trie = build_trie(self.rules.antecedents)
        self._inputs = DecisionInputs(self.classifier, self.rules.columns, self.rule_classes, self.preference)
        self._default_label = class_numbers[self.classifier.default_class]
        self._batch_size = min(_MAX_PAIRS_PER_BATCH // max(1, len(self.rules)), _MAX_BATCH_SIZE) + 1

    @staticmethod
    def of(ruleset: RuleSet) -> "Predictor":
        """Return the rule set's predictor, through its cache."""
        return ruleset.cache.get((ruleset.id, "predictor"), lambda: Predictor(ruleset))

    @property
    def nbytes(self) -> int:
        return self.ruleset.nbytes + _BYTES_PER_RULE * len(self.rules)

    def decide(self, baskets: Ragged, threshold: float | None = None, gaps: Array | None = None) -> Decisions:
        """Classify baskets of item ids. With a `threshold`, the positive class is chosen from that score on.

        `gaps` has a `Gap` for each basket and each of `columns` (int8). Without it, every value is taken as known.
        """
        if baskets.size <= self._batch_size:
            return self._decide_batch(baskets, threshold, gaps)
        batches = []
        for start in range(0, baskets.size, self._batch_size):
            rows = np.arange(start, min(start + self._batch_size, baskets.size))
            batch_gaps = None if gaps is None else gaps[rows]
            batches.append(self._decide_batch(baskets.take(rows), threshold, batch_gaps))
        shares = None
        if any(batch.shares is not None for batch in batches):
            shares = np.concatenate([batch.shares_or_ones() for batch in batches])
        return Decisions(
            labels=np.concatenate([batch.labels for batch in batches]),
            scores=np.concatenate([batch.scores for batch in batches]),
            rules=Ragged.concat([batch.rules for batch in batches]),
            shares=shares,
        )

    def decide_dataset(self, dataset: Dataset, threshold: float | None = None) -> Decisions:
        """Classify each record of a data set."""
        vocabulary = self.ruleset.vocabulary
        gaps = None
        if self._partial_rules is not None:
            find_gaps = gap_finder(vocabulary, self.columns, dataset)
            gaps = find_gaps(np.arange(dataset.n_records))
        return self.decide(vocabulary.encode(dataset).items, threshold, gaps)

    def _apply_procedure(self, baskets: Ragged, gaps: Array | None) -> Decisions:
        if self._partial_rules is None or gaps is None or not gaps.any():
            procedure = PROCEDURES[self.classifier.procedure]
            return procedure(self._inputs, match(self._trie, baskets))
        matched = match(self._trie, self._partial_rules.with_undecided_items(baskets, gaps))
        shares = self._partial_rules.shares(rows=matched.row_ids, rules=matched.values, gaps=gaps)
        return sum_shares(self._inputs, matched, shares)

    def _decide_batch(self, baskets: Ragged, threshold: float | None, gaps: Array | None) -> Decisions:
        decided = self._apply_procedure(baskets, gaps)
        uncovered = np.flatnonzero(decided.rules.lengths == 0)
        if len(uncovered):
            decided.labels[uncovered] = self._default_label
            decided.scores[uncovered] = self.classifier.default_scores
        if threshold is not None:
            positive = self._positive_label()
            negative = 1 - positive
            decided.labels[:] = np.where(decided.scores[:, positive] >= threshold, positive, negative)
        return decided

    def _positive_label(self) -> int:
        if len(self.classes) != 2 or self.classifier.positive_class is None:
            raise InvalidInput(
                "invalid_parameter", f"threshold needs two classes, not {quote_list(self.classes)}. Leave it out."
            )
        return self.classes.index(self.classifier.positive_class)

    def predict_rows(self, rows: list[dict[str, Value | None]], threshold: float | None = None) -> list[dict[str, Any]]:
        """Return a prediction, as a JSON object, for each row of raw values by column."""
        if self.ruleset.vocabulary.has_products:
            raise InvalidInput(
                "invalid_parameter", "This classifier was trained on baskets. Send `baskets`, not `rows`."
            )
        baskets = []
        remarks = []
        for row in rows:
            items, row_remarks = self._encode_row(row)
            baskets.append(items)
            remarks.append(row_remarks)
        decided = self.decide(Ragged.from_lists(baskets), threshold, self._gap_matrix(remarks))
        return self._as_objects(decided, remarks)

    def _gap_matrix(self, remarks: list[_Remarks]) -> Array | None:
        """Return the rows' gaps as `decide` takes them, or None if they would make no difference."""
        if self._partial_rules is None or not any(row.gaps for row in remarks):
            return None
        no_gaps = [Gap.NONE] * len(self.columns)
        return np.array([row.gaps or no_gaps for row in remarks], np.int8)

    def predict_baskets(self, baskets: list[list[Value]], threshold: float | None = None) -> list[dict[str, Any]]:
        """Return a prediction, as a JSON object, for each basket of item names."""
        if not self.ruleset.vocabulary.has_products:
            raise InvalidInput(
                "invalid_parameter", "This classifier was trained on a table. Send `rows`, not `baskets`."
            )
        encoded, unknown_by_basket = encode_baskets(self.ruleset.vocabulary, baskets)
        remarks: list[_Remarks] = []
        for names in unknown_by_basket:
            remarks.append(_Remarks(unknown=[{"column": None, "value": name} for name in names], missing=[]))
        return self._as_objects(self.decide(encoded, threshold), remarks)

    @cached_property
    def _feature_index(self) -> NameIndex:
        return NameIndex(feature.name for feature in self.ruleset.vocabulary.features)

    def _encode_row(self, row: dict[str, Value | None]) -> tuple[list[int], _Remarks]:
        """Return the ascending ids of a row's items, and what was unknown or missing in it."""
        info = self.ruleset.info
        encoders = self.ruleset.vocabulary.encoders
        find_feature = self._feature_index.get
        items_by_feature = {}
        gaps_by_feature = {}
        unknown = []
        for name, value in row.items():
            position = find_feature(name)
            is_understood = False
            if position is not None:
                encoder = encoders[position]
                feature_name = encoder.feature.name
                # If a row spells a column's name in two ways, the first counts and the second is unknown.
                if feature_name not in items_by_feature:
                    state = encoder.state(value)
                    items_by_feature[feature_name] = encoder.items[state]
                    if encoder.gaps[state]:
                        gaps_by_feature[feature_name] = encoder.gaps[state]
                    is_understood = encoder.known[state] or feature_name == info.target
            if not is_understood:
                unknown.append({"column": name, "value": None if value is None else as_text(value)})

        missing = [name for name in info.columns if name not in items_by_feature]
        for name in missing:
            encoder = encoders[self._feature_index.find(name, "")]
            items_by_feature[name] = encoder.items[MISSING]
            gaps_by_feature[name] = Gap.ABSENT
        items = sorted(chain.from_iterable(items_by_feature.values()))

        gaps = None
        if gaps_by_feature and not gaps_by_feature.keys().isdisjoint(self.columns):
            gaps = [gaps_by_feature.get(name, Gap.NONE) for name in self.columns]
        return items, _Remarks(unknown, missing, gaps)

    @cached_property
    def _rule_objects(self) -> list[dict[str, Any]]:
        return as_objects(self.ruleset, np.arange(len(self.rules)))

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.ruleset, self.rules, self._inputs, self._partial_rules)

    def _as_objects(self, decided: Decisions, remarks: list[_Remarks]) -> list[dict[str, Any]]:
        """Return each decision as a JSON object, with the rules that made it."""
        rule_objects = self._rule_objects
        rows = zip(decided.labels.tolist(), decided.scores.tolist(), decided.rules.to_lists(), remarks, strict=True)
        predictions = []
        for row, (label, scores, rules, row_remarks) in enumerate(rows):
            gaps = row_remarks.gaps
            if gaps is None or decided.shares is None:
                reasons = self.explainer.as_objects(label, rules)
            else:
                offsets = decided.rules.offsets
                shares = decided.shares[offsets[row] : offsets[row + 1]].tolist()
                reasons = self.explainer.as_objects_with_gaps(label, dict(zip(rules, shares, strict=True)), gaps)
            predictions.append(
                {
                    "label": self.classes[label],
                    "scores": dict(zip(self.classes, scores, strict=True)),
                    "rules": [rule_objects[rule] for rule in rules],
                    "default": not rules,
                    "default_basis": None if rules else self.classifier.default_basis,
                    "unknown": row_remarks.unknown,
                    "missing": row_remarks.missing,
                    "gaps": list(compress(self.columns, gaps)) if gaps else [],
                    "reasons": reasons,
                }
            )
        return predictions
