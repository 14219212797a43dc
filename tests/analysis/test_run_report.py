import re
import shutil
import subprocess

import pandas as pd
import pytest

from swjax.analysis.run_report import write_report
from swjax.analysis.statistics.summary import summary_table
from swjax.analysis.tidy import write_trials
from swjax.errors import InputError


def test_a_partial_report_with_awkward_labels(made_up, interrupted, tmp_path):
    result = made_up(target=0.1, tested=True, sampling="fixed", arm=["<script>", "../$_{$", "=1+1"])
    result = interrupted(result, result.arm != "=1+1").assign_attrs(data="classes: <b>")
    report = write_report(result, tmp_path / "report")
    page = report.paths[0].read_text("utf-8")
    assert sorted(report.paths) == sorted(tmp_path.rglob("*.*"))
    assert {path.stem for path in report.paths if path.suffix == ".pdf"} == {"overview", "differences", "training"}
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/png;base64"] * 3
    assert "<script>" not in page
    assert "<b>" not in page
    assert "&lt;script&gt;" in page
    assert "Generalisation" in report.text
    assert report.text.count("PARTIAL RUN") == page.count("<table>") == 3
    assert not re.search(r"\bnan\b", report.text, re.IGNORECASE)


def test_three_dimensions_with_every_option(made_up, tmp_path):
    result = made_up(wiring=["mlp", "small_world"], learning_rate=[0.1, 1.0], optimizer=["sgd", "adam"])
    text = write_report(result, tmp_path, baseline="mlp", metric="error", epoch=100, tune="learning_rate").text
    assert "Paired comparison at epoch 100" in text
    assert "at the grid's edge" in text
    trials = pd.read_csv(tmp_path / "trials.csv", index_col=[0, 1, 2, 3])
    assert len(trials) == 160
    assert trials.error["small_world", 0.1, "adam", 7] == pytest.approx(float(result.error[1, 0, 1, 7]))


def test_a_bad_option_writes_nothing(made_up, tmp_path):
    with pytest.raises(InputError, match="not recorded"):
        write_report(made_up(q=[1, 2]), tmp_path / "report", epoch=7)
    assert not list(tmp_path.iterdir())


def test_a_file_in_the_folders_place_is_named(made_up, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match=r"cannot write the report to .*taken"):
        write_report(made_up(), tmp_path / "taken")


def test_formulas_are_neutralised_and_numbers_left_alone(made_up, tmp_path):
    formulas, harmless = ["=A1", "+A1", "-1+A1", "@SUM(1)", " =1", "\t1"], ["-1.5e-3", "a=b", "a\r=1", "é, x"]
    result = made_up(1, arm=formulas + harmless, kick=[-0.5])
    trials = pd.read_csv(write_trials(result, tmp_path / "trials.csv"))
    assert list(trials.arm) == [f"'{formula}" for formula in formulas] + harmless
    assert set(trials.kick) == {-0.5}


def test_latex_tables_keep_labels_as_text(made_up, tmp_path):
    write_report(made_up(arm=["[a]", "50% & $x_1^{~}#\n\\input<"]), tmp_path)
    rows = (tmp_path / "overview.tex").read_text("utf-8").splitlines()[4:6]
    assert [row.split(" & 20")[0] for row in rows] == [
        "{}[a]",
        r"50\% \& \$x\_1\textasciicircum{}\{\textasciitilde{}\}\# \textbackslash{}input\textless{}",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_any_label(made_up, tmp_path):
    labels = ["η = −0.5", "ΣΩ µ ά", "é ñ ø ß", "x² ≤ 10⁻³ ± w₁", "中 🙂 ð", '\x07 "-1"']
    table = summary_table(made_up(arm=labels)).latex()
    assert r"$\eta$ = $-$0.5" in table
    rules = r"\let\toprule\hline \let\midrule\hline \let\bottomrule\hline"  # booktabs may not be installed
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}} {rules} \begin{{document}} {table} \end{{document}}"
    )
    compiled = subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stdout


def test_every_part_of_a_report_has_the_same_tuned_value(made_up, tmp_path):
    result = made_up(tested=True, optimizer=["rprop", "esla"], q=[1.25, 1.5]).drop_dims("epoch")
    result.validation_accuracy.loc[:, 1.5] = 1.0
    result["test_balanced_accuracy"] = result.test_accuracy - 0.1
    result["validation_balanced_accuracy"] = 1 - result.validation_accuracy
    tuned, _, every_value = write_report(result, tmp_path, tune="q").text.partition("Every q")
    assert tuned.count("Baseline: rprop, q=1.5.") == 2
    assert "1.25" not in tuned
    assert "1.25" in every_value


def test_varied_graphs_and_unequal_classes_get_their_sections(made_up, tmp_path):
    result = made_up(tested=True, p=[0, 1]).drop_dims("epoch")
    result = result.assign(clustering=result.d_global, path_length=result.error)
    paths = write_report(result.assign(test_balanced_accuracy=result.test_accuracy - 0.1), tmp_path).paths
    assert {"structure.png", "balanced.png", "balanced.tex"} <= {path.name for path in paths}
