"""More rows to learn from, where there are few.

Thirty rules that are fitted to a few hundred rows follow their noise. So a committee of steadier learners labels rows
that are made up near the real ones, and the rules are fitted to those (distillation: Bucila, Caruana and
Niculescu-Mizil, 2006). The committee is then thrown away.
"""

from collections.abc import Callable

import numpy as np
import scipy

from core.classifiers.scorecard.conditions import Axis, Coded
from core.classifiers.scorecard.growing import Card, Penalties
from core.classifiers.scorecard.logistic import Logistic, by_class, chances
from core.kernels import Array

MADE_UP_ROWS = 6000
FOLDS = 5
TREE_ROUNDS = 24
NEIGHBOURS = 10
SWAPPED = 0.4  # the share of a made-up row's values that come from a neighbour
JITTER = 0.08  # of a column's bins
MAX_INDICATORS = 30  # of a column's commonest values
FIRMNESS = 10.0  # how firmly the members are held to their usual say
USUAL_SAY = (0.6, 0.3, 0.2)  # of the trees, the linear model and the rules
CLEAR_LEAD = 0.6  # the share of the others' loss under which rules alone are left to it
MIN_PROBABILITY = 0.01  # no member is ever quite sure
LINE_RIDGE = 2.0
MEMBER = Penalties(ridge=1.0, condition=0.5)

Member = Callable[[Array], Array]  # from the rows to learn from, to each class's chance in every row


class Committee:
    def __init__(self, axes: list[Axis], coded: Coded, labels: Array, importance: Array, seed: int) -> None:
        self.labels, self.importance, self.rng = labels, importance, np.random.default_rng(seed)
        self.truth = np.eye(labels.max() + 1)[labels].T
        tables = [_as_numbers(axis) for axis in axes]
        made_up = self._make_up(axes, coded.codes, _look_up(tables, coded.codes))
        self.coded = coded._replace(codes=np.vstack([coded.codes, made_up]))
        self.numbers = _look_up(tables, self.coded.codes)

    def _make_up(self, axes: list[Axis], codes: Array, points: Array) -> Array:
        from sklearn.neighbors import NearestNeighbors

        rows = self.rng.choice(len(codes), MADE_UP_ROWS, p=self.importance / self.importance.sum())
        distinct, places = np.unique(rows, return_inverse=True)
        finder = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(codes)), algorithm="brute").fit(points)
        near = finder.kneighbors(points[distinct], return_distance=False)
        partners = near[places, self.rng.integers(1, near.shape[1], len(rows))]
        made = np.where(self.rng.random(codes[rows].shape) < SWAPPED, codes[partners], codes[rows])
        for column, axis in enumerate(axes):
            if axis.numbers is not None:
                moved = made[:, column] + self.rng.normal(0, JITTER * axis.size, len(made))
                made[:, column] = moved.round().clip(1, axis.size - 1) * (made[:, column] > 0)
        return made

    def _tree(self, rows: Array) -> Array:
        from sklearn.tree import ExtraTreeClassifier

        # A large class is thinned out, since a fully grown tree ignores its rows' weights.
        rows = rows[self.rng.random(len(rows)) < 2 * self.importance[rows] / self.importance[rows].max()]
        tree = ExtraTreeClassifier(max_features=0.3, random_state=int(self.rng.integers(2**31)))
        leaves = tree.fit(self.numbers[rows], self.labels[rows], check_input=False).tree_
        shares = np.zeros((len(self.truth), leaves.node_count), np.float32)
        shares[tree.classes_] = leaves.value[:, 0].T
        return shares[:, leaves.apply(self.numbers)]

    def _line(self, rows: Array) -> Array:
        model = Logistic(self.numbers[rows].T, self.truth[:, rows], self.importance[rows], LINE_RIDGE)
        model.fit(15)
        return chances(by_class(model.weights[:, :1] + model.weights[:, 1:] @ self.numbers.T))

    def _card(self, rows: Array) -> Array:
        card = Card(self.coded.take(rows), self.truth[:, rows], self.importance[rows], MEMBER).grow(20)
        return chances(by_class(card.margins(self.coded)))

    def _consult(self, member: Member, rounds: int) -> tuple[Array, Array]:
        """Log chances: of the real rows from the fits that did not see them, and of all rows from all fits."""
        n_rows = len(self.labels)
        unseen, every = np.zeros(self.truth.shape), np.zeros((len(self.truth), len(self.numbers)))
        for _ in range(rounds):
            folds = np.empty(n_rows, int)
            folds[np.lexsort((self.rng.random(n_rows), self.labels))] = np.arange(n_rows) % FOLDS
            for fold in range(FOLDS):
                opinion = member(np.flatnonzero(folds != fold))
                unseen += opinion[:, :n_rows] * (folds == fold)
                every += opinion
        return np.log(unseen / rounds + MIN_PROBABILITY), np.log(every / rounds / FOLDS + MIN_PROBABILITY)

    def verdicts(self) -> Array | None:
        """Each class's chance in every row; None if rules alone do far better than the other members.

        The members are weighted by how they did on rows that they had not seen.
        """
        members = (self._tree, TREE_ROUNDS), (self._line, 1), (self._card, 1)
        unseen, every = map(np.array, zip(*(self._consult(*member) for member in members), strict=True))
        misfits = -(unseen * self.truth).sum(axis=1) @ self.importance + MIN_PROBABILITY * self.importance.sum()
        if misfits[2] < CLEAR_LEAD * misfits[:2].min():
            return None
        usual = np.array(USUAL_SAY)

        def loss(say: Array) -> tuple[float, Array]:
            fitted = chances(np.tensordot(say, unseen, 1))
            slope = np.tensordot(unseen, (fitted - self.truth) * self.importance, 2)
            misfit = -np.log((fitted * self.truth).sum(axis=0) + 1e-300) @ self.importance
            return misfit + FIRMNESS * (say - usual) @ (say - usual), slope + 2 * FIRMNESS * (say - usual)

        say = scipy.optimize.minimize(loss, usual, jac=True, bounds=[(0, None)] * len(members)).x
        return chances(np.tensordot(say, every, 1))


def _as_numbers(axis: Axis) -> Array:
    """A row for each code: a standardised number, or indicators. A missing value has an indicator too."""
    counts = np.bincount(axis.codes, minlength=axis.size)
    indicators = np.eye(axis.size)
    if axis.numbers is None:
        shown = np.argsort(-counts, kind="stable")[: min(MAX_INDICATORS, np.count_nonzero(counts))]
        return 1.4 * indicators[:, shown]
    numbers, shares = axis.numbers[: axis.size].copy(), np.append(0, counts[1:] / max(1, counts[1:].sum()))
    numbers = (numbers - numbers @ shares) * (np.arange(axis.size) > 0)
    standard = (numbers / (np.sqrt(numbers**2 @ shares) or 1)).clip(-4, 4)
    return np.column_stack([standard, indicators[:, : int(counts[0] > 0)]])


def _look_up(tables: list[Array], codes: Array) -> Array:
    return np.hstack([table[column] for table, column in zip(tables, codes.T, strict=True)], dtype=np.float32)
