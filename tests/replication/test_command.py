import http.server
import json
import subprocess
import sys
import threading

import pandas as pd
import pytest

from swjax.cli import reproduce
from swjax.cli.main import main
from swjax.replication.claims_table import claim_tables
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.jobs import Request
from swjax.replication.replication_report import QUICK, write_report
from swjax.replication.reproduce import judge_experiment

pytestmark = pytest.mark.slow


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
    assert main(["reproduce", "--only=small_world_fig1,esla_fig1", f"--out={tmp_path}"]) == 0
    printed = capsys.readouterr().out
    assert "QUICK" not in printed
    assert "4 claims of the ESLA paper are not testable" in printed
    assert sorted(path.stem for path in tmp_path.glob("figures/*.png")) == ["esla_fig1", "small_world_fig1"]
    assert set(pd.read_csv(tmp_path / "claims.csv")["verdict"]) == {"not testable from our copy"}


def test_failed_claims_alone_are_run_under_the_other_readings(tmp_path, monkeypatch):
    reproduce_table = Request.reproduce_table
    monkeypatch.setattr(Request, "reproduce_table", lambda request: reproduce_table(request) | {"trials": 64})
    command = ["reproduce", "--only=small_world_fig2", f"--out={tmp_path}"]
    assert main(command) == 0
    claims = pd.read_csv(tmp_path / "claims.csv")
    primary, others = (claims[(claims["reading"] == "primary") == wanted] for wanted in (True, False))
    assert set(others["claim"]) == set(primary["claim"][primary["verdict"] == "does not replicate"])
    assert others["reading"].nunique() == 3


def test_a_failed_claim_keeps_its_verdict_and_names_the_readings_under_which_it_holds(made_up):
    def with_best(count):
        return made_up("small_world_fig6", lambda grid: 0.1 + 0.1 * (grid.n_rewire != count))

    judgements = judge_experiment("small_world_fig6", with_best(0), {"a": with_best(0), "b": with_best(5)})
    assert claim_tables(judgements)["Small-world paper"].cells["verdict"].tolist() == [
        "does not replicate\nholds under b",
        "does not replicate\nholds under no reading",
    ]


def test_the_report_has_every_claim_and_figure(tmp_path, made_up):
    results = {name: made_up(name, trials=8) for name in (f"small_world_fig{number}" for number in range(3, 8))}
    judgements = [each for name, sweeps in results.items() for each in judge_experiment(name, sweeps, {})]
    write_report(results, judgements, tmp_path / "out")

    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert page.count("<img") == len(results)
    assert all(claim.text in page for name in results for claim in EXPERIMENTS[name].claims)
    contents = json.loads((tmp_path / "out/report.json").read_text("utf-8"))
    assert f"| Small-world | {len(judgements)} |" in contents["tables"]["claims: Tally"]
    assert contents["experiments"]["small_world_fig3"] == {"title": "Small-world Fig. 3: depth", "trials": "8"}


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
