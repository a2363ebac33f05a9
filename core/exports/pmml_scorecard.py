"""A scorecard as a PMML RegressionModel. PMML's own Scorecard gives one number, and no class.

Derived fields hold the share by which each rule counts, and each class's sum of weights. The regression adds the
offsets to those sums and chooses the label. The probabilities are made from the sums alone, as in a prediction.
"""

from collections.abc import Iterator, Mapping, Sequence

from core.data.conditions import ColumnCondition, IsMissing
from core.exports.antecedents import by_column, conditions_by_rule
from core.exports.pmml_expressions import apply, if_else, number_constant
from core.exports.pmml_fields import InputField, unused_name
from core.exports.pmml_xml import element, start_tag
from core.rules.decision import GRID
from core.rules.predict import Predictor

_ZERO = number_constant(0.0)
_ONE = number_constant(1.0)


class RegressionModel:
    """Writes a scorecard's model. `fields` has the field of each column that the rules read."""

    def __init__(self, predictor: Predictor, fields: Mapping[str, InputField]) -> None:
        self._predictor = predictor
        self._classifier = predictor.classifier
        self._fields = fields
        self._column_names = {feature.name for feature in predictor.ruleset.vocabulary.features}

    def lines(self, mining_schema: str) -> Iterator[str]:
        """Yield the model's element in pieces."""
        yield start_tag(
            "RegressionModel",
            functionName="classification",
            algorithmName=self._classifier.method,
            normalizationMethod="softmax",
        )
        yield mining_schema
        yield element("Output", list(self._output_fields()))
        yield "<LocalTransformations>"
        for field in self._fields.values():
            yield from field.derived_fields()
            yield field.known_field(allows_unseen=self._classifier.if_unknown is None)
        yield from self._share_fields()
        yield from self._sum_fields()
        yield "</LocalTransformations>"
        yield from self._regression_tables()
        yield "</RegressionModel>"

    def _name(self, step: str, subject: object) -> str:
        return unused_name(f"{step}({subject})", self._column_names)

    def _reference(self, step: str, subject: object) -> str:
        return element("FieldRef", field=self._name(step, subject))

    def _derive(self, step: str, subject: object, expression: str) -> str:
        name = self._name(step, subject)
        return element("DerivedField", [expression], name=name, optype="continuous", dataType="double")

    def _share_fields(self) -> Iterator[str]:
        """Yield the DerivedField of each rule's share, which is the product of a factor for each of its columns."""
        if_unknown = self._classifier.if_unknown
        for rule, conditions in enumerate(conditions_by_rule(self._predictor)):
            product = _ONE
            for name, group in by_column(conditions).items():
                share = 0.0 if if_unknown is None else if_unknown[rule][name]
                product = apply("*", product, _factor(self._fields[name], group, share))
            yield self._derive("share", rule + 1, product)

    def _sum_fields(self) -> Iterator[str]:
        """Yield the DerivedField of each class's sum. Each term is rounded to the weights' grid, as by `quantise`."""
        classes = self._predictor.classes
        weights = self._predictor.rules.columns["weights"]
        intercepts = self._classifier.intercepts or [0.0] * len(classes)
        for label, name in enumerate(classes):
            terms = [number_constant(intercepts[label] * GRID)]
            for rule, weight in enumerate(weights[:, label].tolist()):
                if weight:
                    steps = apply("*", number_constant(weight * GRID), self._reference("share", rule + 1))
                    terms.append(apply("rint", steps))
            yield self._derive("sum", name, apply("/", apply("sum", _ZERO, *terms), number_constant(float(GRID))))

    def _regression_tables(self) -> Iterator[str]:
        """Yield a RegressionTable for each class. The first wins a tie."""
        classes = self._predictor.classes
        offsets = self._classifier.offsets or [0.0] * len(classes)
        for label in self._predictor.preference.tolist():
            term = element("NumericPredictor", name=self._name("sum", classes[label]), coefficient=1)
            yield element("RegressionTable", [term], intercept=offsets[label], targetCategory=classes[label])

    def _output_fields(self) -> Iterator[str]:
        """Yield the OutputFields of the label and of each class's probability."""
        label_name = unused_name(f"predicted_{self._predictor.ruleset.info.target}", self._column_names)
        yield element("OutputField", name=label_name, optype="categorical", dataType="string", feature="predictedValue")

        classes = self._predictor.classes
        for name in classes:
            differences = [apply("-", self._reference("sum", other), self._reference("sum", name)) for other in classes]
            total = apply("sum", *(apply("exp", difference) for difference in differences))
            yield element(
                "OutputField",
                [apply("/", _ONE, total)],
                name=self._name("probability", name),
                optype="continuous",
                dataType="double",
                feature="transformedValue",
            )


def _factor(field: InputField, conditions: Sequence[ColumnCondition], share: float) -> str:
    """Return an expression that is the share where the column is a gap, and otherwise 1 if the conditions hold."""
    holds = _ONE
    for condition in conditions:
        holds = if_else(field.test(condition), holds, _ZERO)
    if all(isinstance(condition, IsMissing) for condition in conditions):
        return holds
    return if_else(field.is_gap(), number_constant(share), holds)
