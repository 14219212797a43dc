"""Training FLOPs in tables, and the table of rules by densities."""

import pytest
import xarray as xr
from matplotlib.figure import Figure

import swjax
from swjax.analysis.run_report import write_report
from swjax.analysis.statistics.density_table import density_table
from swjax.analysis.statistics.summary import summary_table


def with_flops(result, **for_each_epoch):
    ((dimension, costs),) = for_each_epoch.items()
    return result.assign(training_flops=result.epochs_run * xr.DataArray(costs, dims=dimension))


def test_flops_get_a_column_where_an_epoch_costs_more(made_up):
    result = with_flops(made_up(plasticity=["set", "prune"]), plasticity=[1.92e7, 2e9])
    assert summary_table(result).cells["training FLOPs"].tolist() == ["19.2 G", "2.00 T"]


def test_neither_a_small_difference_nor_stopping_sooner_brings_the_column(made_up):
    result = made_up(target=0.1, optimizer=["rprop", "esla"])
    result.epochs_run.loc["esla"] = 10
    assert "training FLOPs" not in summary_table(with_flops(result, optimizer=[100, 105])).cells


def test_flops_are_a_metric_in_which_lower_is_better(made_up):
    result = with_flops(made_up(plasticity=["static", "prune"]), plasticity=[1e6, 1e7])
    assert swjax.summarize(result).training_flops.tolist() == [1e9, 1e10]
    row = swjax.compare(result, metric="training_flops").loc["prune"]
    assert (row.difference, row.verdict) == (9e9, "worse")
    (ax,) = swjax.plot(result, "training_flops", ax=Figure().add_subplot()).axes
    assert ax.xaxis.get_major_formatter()(4e9) == "4 G"


@pytest.fixture
def rates(made_up):
    """The middle rate is best, except for the second rule at the lower density."""
    result = made_up(2, plasticity=["set", "50% & $x"], density=[0.1, 0.02], learning_rate=[0.01, 0.1, 1.0])
    result.error[:] = 0.9
    result.error.loc[:, :, 0.1] = xr.DataArray([[0.1, 0.2], [0.3, 0.4]], dims=("plasticity", "density"))
    result.error.loc["50% & $x", 0.02, 1.0] = 0.35
    return with_flops(result.drop_dims("epoch"), density=[5e6, 1e6])


def test_the_reports_latex_is_rules_by_densities_and_marks_the_grids_edge(rates, tmp_path, monkeypatch):
    monkeypatch.setattr("swjax.analysis.run_report.overview_figures", lambda *_, **__: [])
    write_report(rates, tmp_path, tune="learning_rate")
    assert (tmp_path / "overview.tex").read_text("utf-8").splitlines()[2:13] == [
        r" & plasticity & density 0.1 & density 0.02 \\",
        r"\midrule",
        r"training error & set & 0.100 & 0.200 \\",
        r" & 50\% \& \$x & 0.300 & 0.350 \dag{} \\",
        r"learning\_rate & set & 0.1 & 0.1 \\",
        r" & 50\% \& \$x & 0.1 & 1 \dag{} \\",
        r"training FLOPs & set & 5.00 G & 1.00 G \\",
        r" & 50\% \& \$x & 5.00 G & 1.00 G \\",
        r"\bottomrule",
        r"\multicolumn{4}{l}{\dag{} The best learning\_rate was the smallest or largest tried.} \\",
        r"\end{tabular}",
    ]
    assert (tmp_path / "arms.tex").read_text("utf-8").count(r"\dag") == 2


def test_summarize_flags_the_edge(rates):
    assert swjax.summarize(rates, tune="learning_rate").at_edge.tolist() == [False, False, False, True]


def test_the_table_says_what_has_not_run_or_has_diverged(made_up, interrupted):
    result = made_up(2, tested=True, plasticity=["static", "set"], density=[0.1, 0.02])
    result.status.loc["static", 0.02] = "non_finite"
    table = density_table(interrupted(result, result.plasticity == "static"))
    assert table.cells[""].tolist() == ["test accuracy", ""]
    assert table.cells["density 0.02"].tolist() == ["diverged", "not run"]
    assert "2 of 4 trials diverged" in str(table)
    assert table.warning.startswith("PARTIAL RUN")
