"""A classifier and an outlier detector for scikit-learn.

They need `pip install contextree[sklearn]`.

`X` is a list, array or Series of sequences of any lengths, or a table with one in each row. A
string is a sequence of characters. None and NaN are gaps, so they can also pad short rows.
"""

import itertools
import reprlib
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

try:
    from scipy.sparse import issparse
    from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError("this needs scikit-learn: pip install 'contextree[sklearn]'") from error

from contextree._arguments import real, whole
from contextree._native.sequences import GAP
from contextree.sequences import HierarchicalCTW
from contextree.sequences._alphabet import is_missing
from contextree.sequences._many import listed

__all__ = ["SequenceClassifier", "SequenceOutlierDetector"]

_FOLDS = 5
type _Rows = list[NDArray[np.uint32]]


class _SequenceEstimator(BaseEstimator):  # type: ignore[misc]
    """What the two share: a vocabulary, and models over it."""

    depth: int
    n_jobs: int | None
    vocabulary_: dict[Hashable, int]

    def _fit_vocabulary(self, X: object) -> _Rows:
        sequences = _sequences(X)
        symbols = [symbol for symbol in _distinct(sequences) if not is_missing(symbol)]
        if not symbols:
            raise ValueError("X has no symbols; pass a list of sequences")
        if any(
            isinstance(each, float | np.floating) and not float(each).is_integer()
            for each in symbols
        ):
            raise ValueError("X has continuous values; bin them first, as with KBinsDiscretizer")
        self.vocabulary_ = {symbol: at for at, symbol in enumerate(symbols)}
        return self._numbered(sequences)

    def _numbered(self, sequences: list[Any]) -> _Rows:
        """Every symbol that `fit` did not see has the one number after the vocabulary's."""
        flat = list(itertools.chain.from_iterable(sequences))
        unseen = len(self.vocabulary_)
        numbers = {
            each: GAP if is_missing(each) else self.vocabulary_.get(each, unseen)
            for each in _distinct(sequences)
        }
        indices = np.fromiter(map(numbers.__getitem__, flat), np.uint32, len(flat))
        return np.split(indices, np.cumsum([len(each) for each in sequences], dtype=int))[:-1]

    def _learned(self, rows: _Rows) -> HierarchicalCTW:
        model = HierarchicalCTW(self.depth, len(self.vocabulary_) + 1)
        model._many(*_joined(rows), None)
        return model

    def _bits(self, models: list[HierarchicalCTW], rows: _Rows) -> NDArray[np.float64]:
        """The cost of each row under each model, in shape (rows, models)."""
        jobs = 1 if self.n_jobs is None else whole("n_jobs", self.n_jobs, -(2**31))
        threads, batch = max(jobs or 1, 0), _joined(rows)
        return np.stack([model._many(*batch, threads) for model in models], axis=1)

    def _rows(self, X: object) -> _Rows:
        check_is_fitted(self)
        sequences = _sequences(X)
        texts = [each for each in sequences if isinstance(each, str) and each]
        if texts and not any(isinstance(it, str) and len(it) == 1 for it in self.vocabulary_):
            raise ValueError(
                f"X holds the string {reprlib.repr(texts[0])}, which is a sequence of characters, "
                "but fit saw no characters; pass a list of lists, or [x] for the one sequence x"
            )
        return self._numbered(sequences)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.one_d_array = inputs.string = inputs.categorical = inputs.allow_nan = True
        return tags


class SequenceClassifier(ClassifierMixin, _SequenceEstimator):  # type: ignore[misc]
    """Bayes' rule over one `HierarchicalCTW` for each class.

    Parameters
    ----------
    depth
        The symbols in the longest context.
    n_jobs
        The threads that score sequences, or −1 for one on each core.

    >>> from contextree.sklearn import SequenceClassifier
    >>> model = SequenceClassifier().fit(["ababab", "bababa", "aaabbb", "bbbaaa"], [0, 0, 1, 1])
    >>> model.predict(["abab", "aaabb"]).tolist()
    [0, 1]
    """

    def __init__(self, depth: int = 4, *, n_jobs: int | None = None) -> None:
        self.depth, self.n_jobs = depth, n_jobs

    def fit(self, X: object, y: ArrayLike) -> Self:
        """Learn each class's sequences, and how common the class is."""
        rows, labels = self._fit_vocabulary(X), column_or_1d(y, warn=True)
        check_consistent_length(rows, labels)
        check_classification_targets(labels)
        self.classes_, kinds, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.class_log_prior_ = np.log(sizes / len(rows))
        members = (np.flatnonzero(kinds == kind) for kind in range(len(sizes)))
        self.models_ = [self._learned([rows[at] for at in each]) for each in members]
        return self

    def predict_log_proba(self, X: object) -> NDArray[np.float64]:
        """The natural logarithm of `predict_proba`, as scikit-learn expects."""
        rows = self._rows(X)
        joint = self.class_log_prior_ - np.log(2) * self._bits(self.models_, rows)
        return np.asarray(joint - np.logaddexp.reduce(joint, axis=1, keepdims=True))

    def predict_proba(self, X: object) -> NDArray[np.float64]:
        """Each class's posterior probability, in shape (sequences, classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: object) -> NDArray[Any]:
        """The most probable class of each sequence."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class SequenceOutlierDetector(OutlierMixin, _SequenceEstimator):  # type: ignore[misc]
    """Finds the sequences that cost most bits per symbol under a `HierarchicalCTW`.

    Parameters
    ----------
    depth, n_jobs
        As for `SequenceClassifier`.
    contamination
        The share of sequences like those of `fit` that count as outliers. The threshold comes
        from five-fold cross-validation, since a model finds its own data too cheap.

    >>> from contextree.sklearn import SequenceOutlierDetector
    >>> detector = SequenceOutlierDetector().fit(["abc" * n for n in range(2, 30)])
    >>> detector.predict(["abcabcabc", "cbacbacba"]).tolist()
    [1, -1]
    """

    def __init__(
        self, depth: int = 4, *, contamination: float = 0.05, n_jobs: int | None = None
    ) -> None:
        self.depth, self.contamination, self.n_jobs = depth, contamination, n_jobs

    def fit(self, X: object, y: object = None) -> Self:
        """Learn the sequences, and set the threshold `offset_`. `y` is ignored."""
        if not 0 < real("contamination", self.contamination) <= 0.5:
            raise ValueError(f"contamination must be above 0, up to 0.5, not {self.contamination}")
        rows = self._fit_vocabulary(X)
        if len(rows) < _FOLDS:
            raise ValueError(f"a threshold needs {_FOLDS} sequences or more, not {len(rows)}")
        self.held_out_scores_ = np.empty(len(rows))
        for fold in range(_FOLDS):
            model = self._learned([row for at, row in enumerate(rows) if at % _FOLDS != fold])
            self.held_out_scores_[fold::_FOLDS] = self._scores(model, rows[fold::_FOLDS])
        self.offset_ = float(np.quantile(self.held_out_scores_, self.contamination, method="lower"))
        self.model_ = self._learned(rows)
        return self

    def fit_predict(self, X: object, y: object = None) -> NDArray[np.int64]:
        """Fit, and judge each sequence of `X` under a model that has not learned it."""
        return np.where(self.fit(X).held_out_scores_ < self.offset_, -1, 1)

    def score_samples(self, X: object) -> NDArray[np.float64]:
        """Minus the bits per symbol of each sequence, so that lower is stranger."""
        rows = self._rows(X)
        return self._scores(self.model_, rows)

    def decision_function(self, X: object) -> NDArray[np.float64]:
        """`score_samples` less the threshold, which is negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: object) -> NDArray[np.int64]:
        """−1 for each outlier, and 1 for each other sequence."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _scores(self, model: HierarchicalCTW, rows: _Rows) -> NDArray[np.float64]:
        lengths = np.array([max(np.count_nonzero(row != GAP), 1) for row in rows])
        return np.asarray(-self._bits([model], rows)[:, 0] / lengths)


def _distinct(sequences: list[Any]) -> Iterable[Any]:
    try:
        return dict.fromkeys(itertools.chain.from_iterable(sequences))
    except TypeError as error:
        raise ValueError(
            f"each sequence in X must be flat, with numbers, strings or tuples as symbols: {error}"
        ) from None


def _sequences(X: Any) -> list[Any]:
    if issparse(X):
        raise TypeError("X is a sparse matrix; pass the sequences themselves, with no vectorizer")
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1 and X.dtype.kind in "OU":
        X = X[:, 0]
    sequences = [each.tolist() if hasattr(each, "tolist") else each for each in listed(X)]
    for at, each in enumerate(sequences):
        if not isinstance(each, Iterable):
            raise ValueError(f"item {at} of X is {each!r}, not a sequence; pass a list of lists")
    return [each if isinstance(each, list | str) else list(each) for each in sequences]


def _joined(rows: _Rows) -> tuple[NDArray[np.uint32], list[int]]:
    ends = list(itertools.accumulate(map(len, rows)))
    return np.concatenate([np.empty(0, np.uint32), *rows]), ends
