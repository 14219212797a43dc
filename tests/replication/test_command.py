import http.server
import subprocess
import sys
import threading

import pandas as pd
import pytest

from swjax.cli import reproduce
from swjax.cli.main import main
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.report import QUICK, write_report


@pytest.fixture(autouse=True)
def no_proben1(tmp_path, monkeypatch):
    """No files at hand, and a server that has none either."""
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.delenv("SWJAX_DATA_DIR", raising=False)
        monkeypatch.setenv("SWJAX_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("SWJAX_PROBEN1_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(reproduce, "use_compilation_cache", lambda: None)
        yield
        server.shutdown()


def test_without_proben1_it_does_the_rest_says_so_and_resumes(tmp_path, capsys):
    command = ["reproduce", "--quick", "--only=esla_tables", f"--out={tmp_path}/out"]
    assert main(command) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "out/report.html").read_text("utf-8")
    for text in (printed, page):
        assert "Skipped cancer1 in esla_tables: cannot download" in text
        assert QUICK in text
    assert QUICK in (tmp_path / "out/claims.md").read_text("utf-8")
    claims = pd.read_csv(tmp_path / "out/claims.csv")
    assert set(claims["check"][claims["check_verdict"] != "not run"]) == {"parity3, fewer by"}
    assert claims["quick"].all()

    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("out/sweeps/*/*/pieces/*")}

    before = stored()
    assert main(command) == 0
    assert before and stored() == before
    assert pd.read_csv(tmp_path / "out/claims.csv").equals(claims)


def test_the_experiments_that_train_no_network(tmp_path, capsys):
    assert main(["reproduce", "--only=small_world_fig1,small_world_fig2,esla_fig1", f"--out={tmp_path}"]) == 0
    assert "QUICK" not in capsys.readouterr().out
    assert sorted(path.stem for path in tmp_path.glob("figures/*.png")) == [
        *("esla_fig1", "small_world_fig1", "small_world_fig2")
    ]
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert (claims["verdict"].str.endswith("under our reconstruction") == claims["source"].str.contains("ESLA")).all()


def test_the_page_has_a_row_for_each_claim_and_a_figure_for_each_experiment(tmp_path, made_up):
    names = [f"small_world_fig{number}" for number in range(3, 8)]
    write_report({name: made_up(name, trials=8) for name in names}, tmp_path, quick=False, skipped=[])
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<img") == len(names)
    assert page.count("<tr><td") == sum(len(EXPERIMENTS[name].claims) for name in names)


def test_a_study_finds_each_arms_own_best_rate(made_up):
    def error(grid):
        best = (grid.wiring == "mlp") * 0.09 + 0.01
        return 0.1 + 0.1 * (grid.wiring == "mlp") + 0.3 * (abs(grid.learning_rate - best) > 1e-6)

    tables = EXPERIMENTS["study_depth"].tables(made_up("study_depth", error, layers=["5x5"], trials=32))
    against_regular = tables["Against the regular network"]
    assert set(against_regular.cells["verdict"]) == {"better"}
    assert set(against_regular.cells["learning_rate"]) == {"0.01"}
    assert "mlp, learning_rate=0.1" in against_regular.notes[0]


def test_a_file_is_refused_as_the_folder(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert main(["reproduce", "--only=small_world_fig1", f"--out={tmp_path}/file"]) == 2
    assert "cannot write to" in capsys.readouterr().err


def test_help_and_rejected_flags_do_not_import_jax():
    code = """
import sys
from swjax.cli.main import main
assert [main(["reproduce", flag]) for flag in ("--help", "--quik", "--only=fig9")] == [0, 2, 2]
assert "jax" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
