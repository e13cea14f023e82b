"""The classifier and the outlier detector, inside scikit-learn's own tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from contextree.sklearn import SequenceClassifier, SequenceOutlierDetector


def chains(stay, count, seed):
    rng = np.random.default_rng(seed)
    steps = (np.cumsum(rng.random(rng.integers(30, 60)) > stay) % 3 for _ in range(count))
    return ["".join("abc"[at] for at in each) for each in steps]


X, Y = chains(0.8, 40, 0) + chains(0.3, 40, 1), ["slow"] * 40 + ["fast"] * 40


def test_a_grid_search_over_a_pipeline():
    lower = FunctionTransformer(lambda rows: [row.lower() for row in rows])
    grid = {"sequenceclassifier__depth": [0, 2]}
    search = GridSearchCV(make_pipeline(lower, SequenceClassifier()), grid, scoring="roc_auc")
    assert search.fit(X, Y).best_params_ == {"sequenceclassifier__depth": 2}
    assert search.predict(["AAAABBBBB", "ABCABC?ABC"]).tolist() == ["slow", "fast"]


@pytest.mark.parametrize(
    "form",
    [
        np.array(X),
        pd.Series(X),
        pd.DataFrame({"x": X}),
        pd.DataFrame([pd.Series(list(x)) for x in X]),
        list(map(list, X)),
    ],
)
def test_every_form_gives_the_same(form):
    model = pickle.loads(pickle.dumps(SequenceClassifier(n_jobs=-1).fit(form, Y)))
    expected = SequenceClassifier().fit(X, Y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(form), expected)
    assert cross_val_score(SequenceClassifier(), form, Y, cv=3).mean() > 0.95


def test_outliers_come_at_the_stated_rate():
    detector = SequenceOutlierDetector(8, contamination=0.1).fit(chains(0.8, 400, 0))
    assert 0.05 < np.mean(detector.predict(chains(0.8, 1000, 1)) == -1) < 0.15
    assert (detector.predict([*chains(0.3, 20, 2), "z" * 200]) == -1).all()
    assert SequenceOutlierDetector().fit_predict(X[:41])[-1] == -1


def test_bad_input():
    with pytest.raises(NotFittedError):
        SequenceClassifier().predict(X)
    with pytest.raises(ValueError, match="not a sequence"):
        SequenceClassifier().fit([0, 1], [0, 1])
    with pytest.raises(ValueError, match="continuous"):
        SequenceClassifier().fit([[0.5], [0.25]], [0, 1])
    with pytest.raises(ValueError, match="inconsistent"):
        SequenceClassifier().fit(X, Y[1:])


def test_words_are_not_taken_for_sequences_of_unseen_characters():
    model = SequenceClassifier().fit([["home", "cart"], ["cart", "pay"]], [0, 1])
    assert model.predict([["cart", "pay"]]).tolist() == [1]
    with pytest.raises(ValueError, match="fit saw no characters"):
        model.predict(["cart", "pay"])


def test_features_are_not_taken_for_sequences():
    with pytest.raises(TypeError, match="sparse"):
        make_pipeline(CountVectorizer(), SequenceClassifier()).fit(X, Y)
    with pytest.raises(ValueError, match="must be flat"):
        SequenceClassifier().fit(np.zeros((2, 3, 2), int), [0, 1])
    with pytest.raises(ValueError, match="continuous"):
        SequenceClassifier().fit([list(np.float32([0.1, 0.2]))] * 2, [0, 1])
