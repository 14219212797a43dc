import subprocess
import sys
from pathlib import Path

import jax
import pandas as pd
import pytest
from running import assert_same_numbers, flags, python, sweep

import swjax
from swjax.cli.main import COMMANDS, main
from swjax.settings.definitions import SETTINGS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_sweep_then_report(capsys):
    assert main(["sweep", *flags(n_rewire=[0, 8])]) == 0
    (folder,) = Path("runs").iterdir()
    printed, expected = capsys.readouterr(), sweep(n_rewire=[0, 8])
    assert_same_numbers(swjax.load(folder), expected)
    assert f"{expected.error[1].mean().item():.3f}" in printed.out
    assert "left" in printed.err
    for name in ("results.nc", "config.toml", "figure.png"):
        assert str(folder / name) in printed.out
        assert (folder / name).stat().st_size

    assert main(["report", str(folder), "--baseline=8", "--epoch=10"]) == 0
    assert "at epoch 10" in capsys.readouterr().out
    assert len(pd.read_csv(folder / "report" / "trials.csv")) == 32


def test_the_figure_is_drawn_again_only_when_the_result_changes():
    def figure_after(**settings):
        assert main(["sweep", *flags(out="run", **settings)]) == 0
        return Path("run/figure.png").stat().st_mtime_ns

    assert figure_after() == figure_after() != figure_after(trials=20)


def test_a_partial_run_is_reported_as_partial(capsys):
    assert main(["sweep", *flags(n_rewire=[0, 8], trials=64, shard="0/2", out="run")]) == 0
    assert "64 of 128 trials" in capsys.readouterr().out
    assert main(["report", "run"]) == 0
    assert "partial" in capsys.readouterr().out.lower()
    assert "partial" in Path("run/report/report.html").read_text("utf-8").lower()


def test_a_config_with_several_sweeps_fills_subfolders():
    Path("two.toml").write_text("[sweeps.slow]\nlearning_rate = 0.01\n[sweeps.fast]\nlearning_rate = 1\n")
    assert main(["sweep", "--config=two.toml", *flags(out="run")]) == 0
    assert_same_numbers(swjax.load("run/fast"), sweep(learning_rate=1))
    with pytest.raises(swjax.InputError, match="choose one of run/fast, run/slow"):
        swjax.load("run")


def test_topology_measures_the_graphs_of_a_sweep(capsys):
    assert main(["topology", "--layers=3x4", "--n_rewire=0,8", "--trials=16", "--out=graphs"]) == 0
    assert "D_local" in capsys.readouterr().out
    measured = pd.read_csv("graphs/topology.csv").query("n_rewire == 8")
    assert measured.d_global.tolist() == pytest.approx(sweep().d_global.values)
    assert Path("graphs/topology.png").stat().st_size


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["swep"], "did you mean sweep"),
        (["sweep", "--n_rewires=3"], "did you mean n_rewire"),
        (["sweep", "--layers=5x1"], "layers='5x1'"),
        (["sweep", "--trials=many"], "trials='many'"),
        (["sweep", "--trials"], "trials"),
        (["sweep", "--n_rewire=0,", "20"], "unexpected argument '20'"),
        (["sweep", "--task=missing.csv", "--target=1"], "missing.csv"),
        (["report"], "RUN"),
        (["report", "."], "holds no swjax run"),
        (["topology", "--layers=5x5,5x8"], "one value of layers"),
        (["fetch", "cancer4"], "not a PROBEN1 set"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(words, message, capsys):
    assert main(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(Path().iterdir())


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_a_missing_gpu_is_an_error_and_not_a_fallback(capsys):
    assert main(["sweep", "--platform=gpu"]) == 2
    assert "platform=gpu" in capsys.readouterr().err


def test_help_lists_the_flags_and_neither_it_nor_a_bad_flag_loads_jax():
    code = f"""
import sys
from swjax.cli.main import main
for command in {list(COMMANDS)}:
    assert (main([command, "--help"]), main([command, "--nonsense"])) == (0, 2)
assert (main(["--help"]), main(["sweep", "--q=0"])) == (0, 2)
assert not {{"jax", "pandas", "matplotlib"}} & sys.modules.keys()
"""
    printed = python(code)
    assert all(f"--{name} " in printed for name in SETTINGS if name not in ("wiring_options", "track"))


def test_the_script_is_the_same_launcher():
    config = f"--config={ROOT / 'configs' / 'quickstart.toml'}"
    done = subprocess.run(
        [sys.executable, ROOT / "scripts" / "sweep.py", config, "--dry_run"], capture_output=True, text=True
    )
    assert "Trials still to run: 448" in done.stdout


def test_compiled_programs_are_cached_only_in_a_private_folder(tmp_path):
    code = "import jax, swjax.cli.cache as c; c.use_compilation_cache(); print(jax.config.jax_compilation_cache_dir)"
    environment = {"SWJAX_CACHE_DIR": str(tmp_path), "JAX_COMPILATION_CACHE_DIR": ""}
    assert python(code, **environment).strip() == str(tmp_path / "compiled")
    (tmp_path / "compiled").chmod(0o777)
    assert str(tmp_path) not in python(code, **environment)
