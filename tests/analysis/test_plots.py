"""What the pictures hold, and that it stays bounded."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import contextree as ct

SOURCE = ct.sources.PiecewiseIID([0.2, 0.8], [500_000, 500_123])
X = SOURCE.sample(seed=0)


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


@pytest.mark.parametrize(("size", "depth"), [(2, 12), (4, 6), (60, 2)])
def test_a_large_tree_is_folded_and_loses_no_leaf(size, depth, ax):
    model = ct.CTW(depth, size)
    model.update(np.tile(np.random.default_rng(0).integers(size, size=600), 200))
    tree = model.map_tree()
    assert ct.plot.tree(tree, max_rows=20, ax=ax) is ax
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert 10 < len(labels) <= 20 < len(tree)
    leaves = [int(text.split("(")[1].split()[0]) if "(" in text else 1 for text in labels]
    assert sum(leaves) == len(tree)
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(len(labels))


def test_a_tree_of_one_leaf(ax):
    model = ct.CTW(2, ["$_$", "b"])
    model.update(["$_$"] * 9)
    ct.plot.tree(model, ax=ax)
    assert [bar.get_width() for bar in ax.patches[:2]] == pytest.approx([0.95, 0.05])


def test_code_length_ends_at_the_redundancy(ax):
    model = ct.CTW(2)
    assert ct.plot.code_length(X, {"m": model}, baseline=SOURCE, cumulative=True, ax=ax) is ax
    (line,) = ax.lines
    assert (model.count, line.get_label(), len(line.get_xdata())) == (0, "m", 201)
    assert line.get_ydata()[-1] == pytest.approx(model.code_length(X) - SOURCE.code_length(X))


def test_code_length_in_windows(ax):
    ct.plot.code_length([1, 0], ct.KT(), window=1, ax=ax)
    assert ax.lines[0].get_ydata().tolist() == [1, 2]


def test_change_points(ax):
    found = ct.change_points(X)
    assert ct.plot.change_points(X, found, ax=ax) is ax
    steps = ax.patches[0].get_data()
    assert steps.edges.tolist() == [0, *found.positions, len(X)]
    assert steps.values == pytest.approx([0.2, 0.8], abs=0.01)
    assert ax.lines[0].get_ydata() == pytest.approx([0.2] * 100 + [0.8] * 100, abs=0.03)


def test_refusals(ax):
    with pytest.raises(ValueError, match="found in"):
        ct.plot.change_points([0, 1], ct.change_points([0, 1, 1]), ax=ax)
    with pytest.raises(ValueError, match="x is empty"):
        ct.plot.code_length([], ct.KT(), ax=ax)
    with pytest.raises(ValueError, match="models is empty"):
        ct.plot.code_length([0], [], ax=ax)
    with pytest.raises(TypeError, match="estimator or a source"):
        ct.plot.code_length([0], [ct.KT], ax=ax)
    with pytest.raises(TypeError, match="ContextTree"):
        ct.plot.tree(ct.KT(), ax=ax)


def test_names_stay_text_in_a_legend(ax):
    ct.plot.code_length(X, {"$\\broken{$": ct.KT(), "_private": ct.KT()}, ax=ax)
    ax.figure.canvas.draw()
    shown = [text.get_text().strip() for text in ax.get_legend().get_texts()]
    assert shown == ["\\$\\broken{\\$", "_private"]


def test_a_tree_shows_each_leaf_s_count():
    model = ct.CTW(1)
    model.update([0, 1] * 2000)
    assert [text.get_text() for text in ct.plot.tree(model).texts] == ["2,001", "1,999"]


def test_a_network_shows_its_edges_and_keeps_names_as_text():
    x = np.random.default_rng(0).integers(2, size=500)
    ax = ct.plot.network(ct.information_network({"$a": x, r"$\b$": np.roll(x, 3)}))
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.texts] == [r"\$a", r"\$\b\$", "", "3"]
