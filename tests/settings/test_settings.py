import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import SMALL, sweep

import swjax
from swjax.settings.checking import check
from swjax.settings.config import PRESETS, preset_names, read_config, rerun_config
from swjax.settings.definitions import SETTINGS
from swjax.settings.grid import Grid
from swjax.sweeps.sweep import Sweep


def test_lists_ranges_and_arrays_are_dimensions_even_of_length_one():
    result = sweep(n_rewire=range(8, 10), optimizer=["sgd"], learning_rate=np.array([0.1, 0.2, 0.3]), layers=[(3,) * 4])
    assert dict(result.error.sizes) == {"layers": 1, "n_rewire": 2, "optimizer": 1, "learning_rate": 3, "trial": 16}
    assert result.layers.values.tolist() == ["3x4"]


def test_shapes_and_lists_in_text():
    assert check({"hidden": "16-8"}) == {"hidden": "16-8"}
    assert check({"hidden": "16,8"}) == {"hidden": ["16", "8"]} == check({"hidden": [16, 8]})
    assert check({"n_rewire": "28,", "epochs": "5e4", "decimal": ","}) == {
        "n_rewire": [28],
        "epochs": 50_000,
        "decimal": ",",
    }


def test_arms_cross_with_lists_and_override_shared_settings():
    result = sweep(arms={"plain": {"n_rewire": 0}, "half": {"rewire_fraction": 0.3}}, learning_rate=[0.02, 0.1])
    assert result.error.dims == ("arm", "learning_rate", "trial")
    np.testing.assert_allclose(result.error.sel(arm="half", learning_rate=0.02), sweep(n_rewire=8).error, rtol=1e-5)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n_rewires": 3}, "unknown setting 'n_rewires'; did you mean n_rewire"),
        ({"optimizer": "elsa"}, "did you mean esla"),
        ({"n_rewire": [0, -1]}, "n_rewire=-1 must be at least 0"),
        ({"n_rewire": [1, 1]}, "repeats"),
        ({"n_rewire": []}, "empty"),
        ({"n_rewire": range(10**30)}, "limit"),
        ({"trials": [1, 2]}, "trials=.1, 2. must be a whole number"),
        ({"epochs": 2.5}, "whole number"),
        ({"q": 0.5}, "q=0.5"),
        ({"momentum": 1}, "momentum=1 must be below 1"),
        ({"learning_rate": float("nan")}, "must be a number"),
        ({"seed": 2**32}, "seed=4294967296 is above"),
        ({"hidden": 4}, "layers or hidden"),
        ({"shard": "2/2"}, "shard"),
        ({"shard": "0/2"}, "need out"),
        ({"arms": {"a": {"epochs": 5}}}, "whole sweep"),
        ({"arms": {"a": {"q": 2}}, "q": [1, 2]}, "q is a list"),
        ({"trials": 10**7, "n_rewire": [0, 1]}, "lower trials"),
        ({"trials": 10**7, "layers": "64x20"}, "lower trials"),
        ({"q": np.linspace(1, 2, 400), "kick": range(400)}, "160,000 arms"),
        ({"config": "quikstart"}, "did you mean quickstart"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(swjax.InputError, match=message):
        sweep(**given)


def test_what_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"total": 10**9}))
    with pytest.raises(swjax.InputError, match=r"may use 1\.0 GB; lower trials"):
        sweep(trials=10**6)
    with pytest.raises(swjax.InputError, match="lower patterns"):
        sweep(patterns=10**7)


ATOMS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 40),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(["3x4", "2-2", "sgd", "esla", "mlp", "xor", "argmax", "parity", "relu", "1,2", "0/1", "cut_only"]),
)
VALUES = (
    ATOMS
    | st.lists(ATOMS, max_size=3)
    | st.tuples(ATOMS, ATOMS)
    | st.dictionaries(st.text(max_size=3), ATOMS, max_size=2)
)
NAMES = sorted({*SETTINGS, "arms"} - {"out", "distributed", "platform", "patterns"})


@settings(max_examples=400)
@given(st.dictionaries(st.sampled_from(NAMES), VALUES, max_size=2))
def test_any_settings_plan_or_get_one_line(given):
    try:
        planned = Sweep(check(SMALL | given))
    except swjax.InputError as problem:
        assert len(str(problem).splitlines()) == 1
    else:
        assert planned.cells
        assert tomllib.loads(rerun_config(planned.grid.with_defaults))["trials"] == planned.settings.trials


def test_named_sweeps_share_settings_and_flags_win(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('\ufefflayers = "5x5"\nq = 2\n[sweeps.a]\nq = 3\n[sweeps.b.arms.x]\nkick = 1\nq = 4\n', "utf-8")
    assert read_config(path, {"hidden": "7", "kick": 0}) == {
        "a": {"q": 3, "hidden": "7", "kick": 0},
        "b": {"q": 2, "arms": {"x": {"q": 4}}, "hidden": "7", "kick": 0},
    }
    assert read_config(f"{path}:a", {}) == {"": {"layers": "5x5", "q": 3}}
    with pytest.raises(swjax.InputError, match="holds the sweeps a, b"):
        swjax.sweep(config=path)


def test_a_setting_of_a_config_can_be_unset(tmp_path):
    path = tmp_path / "study.toml"
    path.write_text("patterns = 20\nq = 2\n[arms.a]\npatterns = 5\n")
    assert read_config(path, {"task": "xor", "patterns": "unset"}) == {"": {"q": 2, "task": "xor", "arms": {"a": {}}}}


def test_tuples_of_shares_are_one_value_and_a_list_of_them_is_a_dimension():
    assert check({"split": (0.8, 0.1, 0.1), "allocation": (0.5, 1)}) == {
        "split": "0.8/0.1/0.1",
        "allocation": "0.5/1.0",
    }
    assert check({"split": [(0.8, 0.1, 0.1), [0.5, 0.25, 0.25]]}) == {"split": ["0.8/0.1/0.1", "0.5/0.25/0.25"]}
    assert check({"allocation": ["uniform", (0.5, 1)]}) == {"allocation": ["uniform", "0.5/1.0"]}
    assert check({"split": [0.8, 0.1, 0.1], "allocation": [0.5, 1]}) == check(
        {"split": "0.8/0.1/0.1", "allocation": "0.5/1"}
    )


@pytest.mark.parametrize(("text", "message"), [("", "holds no settings"), ("q = ", "line 1|end of document")])
def test_a_config_that_was_cut_short_is_refused(text, message, tmp_path):
    (tmp_path / "cut.toml").write_text(text)
    with pytest.raises(swjax.InputError, match=message):
        swjax.sweep(config=tmp_path / "cut.toml")


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_reads_and_round_trips(name, tmp_path):
    if set(tomllib.loads((PRESETS / f"{name}.toml").read_text("utf-8"))) == {"reproduce"}:
        with pytest.raises(swjax.InputError, match="swjax reproduce --only"):
            read_config(name, {})
        return
    for checked in read_config(name, {}).values():
        (tmp_path / "again.toml").write_text(rerun_config(Grid.of(checked).with_defaults), "utf-8")
        again = Grid.of(read_config(tmp_path / "again.toml", {})[""])
        assert again.with_defaults == Grid.of(checked).with_defaults


def test_a_dry_run_trains_and_writes_nothing(tmp_path, capsys):
    result = sweep(n_rewire=[0, 5], dry_run=True, out=tmp_path / "run")
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("n_rewire=5", "Memory", "Estimated time"))
    assert (result.status == "not_run").all()
    assert not list(tmp_path.iterdir())
