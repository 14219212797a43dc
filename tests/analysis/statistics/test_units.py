"""Repeats of a graph, and arms that coincide, are each counted once."""

import numpy as np
import pytest
from scipy import stats

from swjax.analysis.statistics.comparison import compare
from swjax.analysis.statistics.summary import format_summary, summarize
from swjax.analysis.statistics.units import sample_of, share_between_graphs
from swjax.errors import InputError


def test_repeats_are_compared_as_their_graphs_means(made_up):
    result = made_up(29, arm=["a", "b"])
    result = result.assign_coords(graph=result.trial // 3)
    means = result[["error"]].groupby("graph").mean().rename(graph="trial")
    columns = ["mean", "difference", "low", "high", "p", "p_wilcoxon", "effect_size"]
    row = compare(result).loc["b"]
    assert row[columns].tolist() == pytest.approx(compare(means).loc["b", columns].tolist())
    assert (row.trials, row.graphs) == (29, 10)
    assert summarize(result).error_high.tolist() == pytest.approx(summarize(means).error_high.tolist())
    assert "between graphs" in format_summary(result)


def test_tuning_keeps_a_graphs_repeats_in_one_half(made_up):
    result = made_up(24, n_rewire=[0, 5, 9])
    result = result.assign_coords(graph=result.trial // 2)
    choosing = result.graph.values % 2 == 0
    result.error.loc[5] = np.where(choosing, 0.0, 0.4)
    row = compare(result, 0, tune="n_rewire").iloc[0]
    assert (row.n_rewire, row["mean"], row.graphs) == (5, pytest.approx(0.4), 6)
    with pytest.raises(InputError, match="two or more graphs"):
        compare(result.isel(trial=[0, 1]), tune="n_rewire")


def test_the_share_between_graphs_follows_from_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(12, 1)) + rng.normal(size=(12, 4))
    f = stats.f_oneway(*values).statistic
    assert share_between_graphs(values.ravel(), np.arange(48) // 4) == pytest.approx((f - 1) / (f + 3))
    assert np.isnan(share_between_graphs(np.ones(4), np.arange(4) // 2))


def test_repeats_do_not_shrink_the_luck_of_one_table():
    values = np.random.default_rng(0).normal(size=60)
    means, overlap = sample_of(values, np.arange(60) // 6, overlap=0.5)
    assert overlap * means.var(ddof=1) == pytest.approx(0.5 * values.var(ddof=1))


@pytest.fixture
def ignores_q(made_up):
    """Three optimisers, of which only esla uses q."""
    result = made_up(optimizer=["rprop", "sgd", "esla"], q=[1.2, 1.5, 1.7])
    return result.where(result.optimizer == "esla", result.isel(q=0, drop=True).reset_coords(drop=True))


def test_arms_that_coincide_are_listed_and_corrected_for_once(ignores_q):
    ignores_q.error.loc["sgd"] += 0.03
    frame = compare(ignores_q)
    assert list(frame.index) == [("sgd", 1.2), ("esla", 1.2), ("esla", 1.5), ("esla", 1.7)]
    assert frame.p_holm.iloc[0] == pytest.approx(4 * frame.p.iloc[0])
    assert list(frame.same_as) == ["q=1.5; q=1.7", "", "", ""]
    assert len(summarize(ignores_q)) == 5
    assert format_summary(ignores_q).splitlines()[1].split()[:2] == ["rprop", "any"]


def test_an_arm_is_not_compared_with_itself(ignores_q):
    assert list(compare(ignores_q, "q=1.2").index) == [("esla", 1.5), ("esla", 1.7)]


def test_equal_scores_under_different_settings_stay_apart(ignores_q):
    settings = [f'{{"q": {q}}}' for q in ignores_q.q.values]
    assert len(summarize(ignores_q.assign_coords(arm_settings=("q", settings)))) == 9


def test_a_setting_that_an_arm_ignores_has_no_edge(ignores_q):
    assert not compare(ignores_q.isel(q=[0, 1]), tune="q").baseline_at_edge.any()
