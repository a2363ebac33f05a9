"""More rows to learn from, where there are few.

Thirty rules that are fitted to a few hundred rows follow their noise. So an ensemble of steadier learners, the teacher,
gives class probabilities (soft labels) to the real rows and to synthetic ones, and the rules are fitted to those. This
is distillation (Bucila, Caruana and Niculescu-Mizil, 2006). The teacher is then thrown away.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from core.classifiers.scorecard.conditions import BinnedColumn, BinnedData
from core.classifiers.scorecard.growing import Limits, Penalties, Sample, Scorecard
from core.classifiers.scorecard.logistic import LOG_EPSILON, RidgeLogistic, to_probabilities, with_every_class
from core.classifiers.scorecard.readability import RuleChecker
from core.classifiers.scorecard.synthetic import FeatureEncoder, synthetic_rows
from core.classifiers.training import TrainingSet
from core.kernels import Array

TEACHER_ROW_RANGE = range(20, 8_000)  # the ensemble helps on small tables only
TEACHER_MAX_CLASSES = 30

N_FOLDS = 5
MIN_PROBABILITY = 0.01  # is added to every probability, so that no member is ever quite sure
PRIOR_MEMBER_WEIGHTS = (0.6, 0.3, 0.2)  # of the trees, the linear model and the scorecard
PRIOR_STRENGTH = 10.0  # how strongly the members' weights are held to those
CLEAR_WIN_RATIO = 0.6  # a scorecard whose loss is under this share of each other member's needs no teacher

TREE_REPEATS = 24  # of the cross-validation, each of which grows a tree for each fold
TREE_MAX_FEATURES = 0.3
LINEAR_RIDGE = 2.0
LINEAR_MAX_ITERATIONS = 15
SCORECARD_LIMITS = Limits(max_rules=20, max_conditions=40)
SCORECARD_PENALTIES = Penalties(ridge=1.0, per_condition=0.5)

# A member learns from the real rows at the given positions, and returns probabilities: (n_classes, n_all_rows).
Member = Callable[[Array], Array]


def suits_ensemble(training: TrainingSet) -> bool:
    return training.n_rows in TEACHER_ROW_RANGE and training.n_classes <= TEACHER_MAX_CLASSES


class MemberPredictions(NamedTuple):
    """A member's log probabilities."""

    out_of_fold: Array  # (n_classes, n_real_rows): from the fits that did not see the row
    averaged: Array  # (n_classes, n_all_rows): from all the fits


class TeacherEnsemble:
    """Extremely randomised trees, a linear model and a scorecard, combined by stacking.

    The arguments describe the real rows. `self.data` holds the real rows and then the synthetic ones.
    """

    def __init__(
        self, columns: list[BinnedColumn], real: BinnedData, labels: Array, sample_weight: Array, seed: int
    ) -> None:
        self._labels = labels
        self._sample_weight = sample_weight
        self._n_classes = labels.max() + 1
        self._targets = np.eye(self._n_classes)[labels].T  # one-hot, (n_classes, n_real_rows)
        self._rng = np.random.default_rng(seed)

        encoder = FeatureEncoder(columns)
        synthetic = synthetic_rows(columns, real.codes, encoder.transform(real.codes), sample_weight, self._rng)
        self.data = real.with_rows(np.vstack([real.codes, synthetic]))
        self._features = encoder.transform(self.data.codes)

    def soft_labels(self) -> Array | None:
        """Return probabilities, (n_classes, n_all_rows), or None if a scorecard alone beats the others by far."""
        trees = self._cross_validate(self._predict_by_tree, n_repeats=TREE_REPEATS)
        linear = self._cross_validate(self._predict_by_linear_model)
        scorecard = self._cross_validate(self._predict_by_scorecard)
        out_of_fold = np.array([trees.out_of_fold, linear.out_of_fold, scorecard.out_of_fold])
        averaged = np.array([trees.averaged, linear.averaged, scorecard.averaged])

        tree_loss, linear_loss, scorecard_loss = self._log_losses(out_of_fold)
        if scorecard_loss < CLEAR_WIN_RATIO * min(tree_loss, linear_loss):
            return None
        return _combine(averaged, self._fit_member_weights(out_of_fold))

    def _cross_validate(self, member: Member, n_repeats: int = 1) -> MemberPredictions:
        n_real_rows = len(self._labels)
        out_of_fold_sum = np.zeros((self._n_classes, n_real_rows))
        overall_sum = np.zeros((self._n_classes, self.data.n_rows))
        for _ in range(n_repeats):
            fold_of_row = self._stratified_folds()
            for fold in range(N_FOLDS):
                is_held_out = fold_of_row == fold
                probabilities = member(np.flatnonzero(~is_held_out))
                out_of_fold_sum += np.where(is_held_out, probabilities[:, :n_real_rows], 0)
                overall_sum += probabilities
        return MemberPredictions(
            out_of_fold=np.log(out_of_fold_sum / n_repeats + MIN_PROBABILITY),
            averaged=np.log(overall_sum / n_repeats / N_FOLDS + MIN_PROBABILITY),
        )

    def _stratified_folds(self) -> Array:
        """Return a fold for each real row. The rows are shuffled within each class, and dealt to the folds in turn."""
        n_real_rows = len(self._labels)
        shuffled_by_class = np.lexsort((self._rng.random(n_real_rows), self._labels))
        fold_of_row = np.empty(n_real_rows, int)
        fold_of_row[shuffled_by_class] = np.arange(n_real_rows) % N_FOLDS
        return fold_of_row

    def _predict_by_tree(self, train_rows: Array) -> Array:
        from sklearn.tree import ExtraTreeClassifier  # slow to import

        # A fully grown tree ignores weights, so the rows with under half the largest weight are sampled instead.
        weights = self._sample_weight[train_rows]
        sampling_rates = 2 * weights / weights.max()
        rows = train_rows[self._rng.random(len(train_rows)) < sampling_rates]

        model = ExtraTreeClassifier(max_features=TREE_MAX_FEATURES, random_state=int(self._rng.integers(2**31)))
        model.fit(self._features[rows], self._labels[rows], check_input=False)
        node_probabilities = np.zeros((self._n_classes, model.tree_.node_count), np.float32)
        node_probabilities[model.classes_] = model.tree_.value[:, 0].T  # these rows may lack a class
        leaf_of_row = model.tree_.apply(self._features)
        return node_probabilities[:, leaf_of_row]

    def _predict_by_linear_model(self, train_rows: Array) -> Array:
        model = RidgeLogistic(
            features=self._features[train_rows].T,
            targets=self._targets[:, train_rows],
            sample_weight=self._sample_weight[train_rows],
            ridge=LINEAR_RIDGE,
        )
        model.fit(LINEAR_MAX_ITERATIONS)
        intercepts = model.weights[:, :1]
        coefficients = model.weights[:, 1:]
        return to_probabilities(with_every_class(intercepts + coefficients @ self._features.T))

    def _predict_by_scorecard(self, train_rows: Array) -> Array:
        data = self.data.take(train_rows)
        targets = self._targets[:, train_rows]
        sample = Sample(data, targets, self._sample_weight[train_rows], real_counts=targets)
        checker = RuleChecker(data, self._labels[train_rows], self._n_classes)
        scorecard = Scorecard(sample, checker, SCORECARD_PENALTIES)
        scorecard.grow(SCORECARD_LIMITS)
        return to_probabilities(with_every_class(scorecard.margins(self.data)))

    def _log_losses(self, out_of_fold: Array) -> Array:
        """Return each member's log loss. `out_of_fold` has the shape (n_members, n_classes, n_real_rows)."""
        true_class_logs = (out_of_fold * self._targets).sum(axis=1)
        # MIN_PROBABILITY takes a perfect member's loss below zero, where a ratio of losses would mean nothing.
        correction = MIN_PROBABILITY * self._sample_weight.sum()
        return -true_class_logs @ self._sample_weight + correction

    def _fit_member_weights(self, out_of_fold: Array) -> Array:
        """Return the weights, of zero or more, with which the members do best on rows that they have not seen."""
        prior = np.array(PRIOR_MEMBER_WEIGHTS)

        def loss_and_gradient(member_weights: Array) -> tuple[float, Array]:
            probabilities = _combine(out_of_fold, member_weights)
            true_class_probabilities = (probabilities * self._targets).sum(axis=0)
            log_loss = -np.log(true_class_probabilities + LOG_EPSILON) @ self._sample_weight
            residuals = (probabilities - self._targets) * self._sample_weight
            gradient = np.tensordot(out_of_fold, residuals, axes=2)
            deviation = member_weights - prior
            return log_loss + PRIOR_STRENGTH * deviation @ deviation, gradient + 2 * PRIOR_STRENGTH * deviation

        return scipy.optimize.minimize(loss_and_gradient, prior, jac=True, bounds=[(0, None)] * len(prior)).x


def _combine(log_probabilities: Array, member_weights: Array) -> Array:
    """Return the softmax of the weighted sum of the members' log probabilities, (n_members, n_classes, n_rows)."""
    return to_probabilities(np.tensordot(member_weights, log_probabilities, axes=1))
