"""The four studies on images, and the checks of sparse training, on made-up results and tiny made-up data."""

import hashlib
import json
import re
import runpy
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import optax
import pytest
import xarray as xr
from scipy import stats

import swjax
from swjax.errors import InputError
from swjax.replication import sparse
from swjax.replication.experiments import EXPERIMENTS
from swjax.replication.jobs import Request
from swjax.replication.presets import confounds
from swjax.replication.replication_report import write_report
from swjax.replication.reproduce import reproduce
from swjax.replication.studies import questions, shortcuts
from swjax.replication.studies.contests import judge_contests
from swjax.replication.studies.learnt_wiring import against_shuffles, power_law_lead, shuffled
from swjax.settings.config import read_config
from swjax.sweeps.sweep import Sweep
from swjax.tasks import connectome, images
from swjax.topology.layers import layer_of
from swjax.topology.links import Links, from_pairs

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
QUESTIONS = ("study_rewiring", "study_small_world", "study_shortcuts", "study_worm")
TRIALS = 8


def made_up_study(preset, mnist=(), fashion_mnist=None, noise=0.0005):
    """Every arm has an accuracy of 90%, apart from those that are named."""
    rng = np.random.default_rng(0)
    results = {}
    for task, means in {"mnist": mnist, "fashion_mnist": mnist if fashion_mnist is None else fashion_mnist}.items():
        arms = list(read_config(preset, {})[task]["arms"])
        centres = xr.DataArray([dict(means).get(arm, 0.9) for arm in arms], {"arm": arms})
        luck = xr.DataArray(rng.normal(0, noise, (len(arms), TRIALS)), dims=("arm", "trial"))
        accuracy = centres + luck - luck.mean("trial")
        ones = xr.ones_like(accuracy)
        scores = dict.fromkeys(("test_accuracy", "validation_accuracy"), accuracy) | {"error": 1 - accuracy}
        scores |= {"links": 5558 * ones, "live_links": 5558 * ones, "shortcut_share": 0.25 * ones}
        scores |= {f"learnt_{name}": ones for name in ("clustering", "path_length", "degree_spread", "power_law")}
        results[task] = xr.Dataset(scores, {"learning_rate": 0.01, "at_edge": False})
    return results


def made_up_sparse(errors):
    def sweep(error):
        accuracy = 1 - error + xr.DataArray([-0.0002, 0, 0.0002], dims="trial")
        scores = {"error": 1 - accuracy, "test_accuracy": accuracy, "links": xr.ones_like(accuracy)}
        return xr.Dataset(scores | {"test_accuracy_curve": accuracy.expand_dims(epoch=[1], axis=-1)})

    dense, *snip, rigl = errors
    return {"dense": sweep(dense), "snip": sweep(xr.DataArray(snip, {"density": [0.05, 0.02]})), "rigl": sweep(rigl)}


@pytest.fixture
def tiny_data(tmp_path, monkeypatch):
    """Both image sets as 64 random images, and a worm of 30 cells, where SWJAX_DATA_DIR points."""
    rng = np.random.default_rng(0)
    contents = [bytes(16) + rng.bytes(64 * 784), bytes(8) + bytes(row % 10 for row in range(64))] * 2
    checksums = tuple(hashlib.md5(content).hexdigest() for content in contents)
    for name in images.NAMES:
        (tmp_path / "data" / name).mkdir(parents=True)
        for file, content in zip(images.FILES, contents, strict=True):
            (tmp_path / "data" / name / file).write_bytes(content)
        monkeypatch.setitem(images.SETS, name, images.SETS[name]._replace(checksums=checksums))
    monkeypatch.setattr(images, "_VALIDATION_ROWS", 16)
    worm = tmp_path / "data/connectome" / connectome.FILE
    worm.parent.mkdir()
    edges = nx.gnm_random_graph(30, 90, seed=0, directed=True).edges
    worm.write_text("Source,Target\n" + "".join(f"n{source},n{target}\n" for source, target in edges))
    monkeypatch.setattr(connectome, "SHA256", hashlib.sha256(worm.read_bytes()).hexdigest())
    monkeypatch.setenv("SWJAX_DATA_DIR", str(tmp_path / "data"))
    return worm


def test_the_intervals_of_a_study_hold_together_by_bonferronis_rule():
    results = made_up_study("study_worm")
    outcome = judge_contests("study_worm", results)[0].outcomes[0]
    accuracy = results["mnist"]["test_accuracy"]
    test = stats.ttest_rel(accuracy.sel(arm="worm"), accuracy.sel(arm="degree shuffle"))
    assert outcome.difference[1:3] == pytest.approx(test.confidence_interval(1 - 0.05 / 6))


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ({}, "No. The worm is within 0.1 points of both its degree shuffle and a random graph."),
        ({"mnist": {"worm": 0.92}}, "Yes. The worm beats both its degree shuffle and a random graph by 2.0 points."),
        ({"noise": 0.01}, "Not shown. The worm is within "),
        (
            {"mnist": {"random": 0.88}, "fashion_mnist": {"random": 0.91}},
            "In part. The worm beats a random graph on MNIST by 2.0 points. It loses to a random graph on Fashion-MNIST"
            " by 1.0 points. It is within 0.1 points in the other cases.",
        ),
        ({"mnist": {"random": 0.1, "degree shuffle": 0.1}}, "Not shown. The worm cannot be judged against both"),
    ],
)
def test_the_answer_follows_the_data(arguments, start):
    assert questions.answer("study_worm", made_up_study("study_worm", **arguments)).startswith(start)


def test_the_dense_rival_is_chosen_by_its_validation_accuracy():
    results = made_up_study("study_rewiring", {"dense 784-7-10": 0.95})
    for result in results.values():
        result["validation_accuracy"] = 1 - result["validation_accuracy"]
    rivals = {outcome.baseline.name() for outcome in judge_contests("study_rewiring", results)[1].outcomes}
    assert rivals == {"dense 784-6-53-10"}


def test_a_wiring_is_called_small_world_only_where_its_measures_say_so():
    results = made_up_study("study_shortcuts")
    assert "No learnt wiring is small-world. No learnt wiring is scale-free." in shortcuts.answer(results)
    mnist = results["mnist"]
    mnist["learnt_clustering"] = mnist["learnt_clustering"].where(mnist.arm != "RigL with shortcuts", 3)
    assert "The learnt wiring is small-world under RigL with shortcuts on MNIST." in shortcuts.answer(results)


def test_a_shuffle_keeps_the_links_between_each_pair_of_layers_and_undoes_clusters():
    width, cluster = 40, 4
    pairs = [
        (width * before + source, width * after + target)
        for before, after in ((0, 1), (1, 2), (0, 2))
        for source in range(width)
        for target in range(width)
        if source // cluster == target // cluster
    ]
    links = from_pairs(*np.transpose(pairs), (width,) * 3)
    rng = np.random.default_rng(0)

    def layer_pairs(each: Links):
        return sorted(zip(*(layer_of(each.layers)[end] for end in (each.source, each.target)), strict=True))

    other = shuffled(links, rng)
    assert layer_pairs(other) == layer_pairs(links)
    assert swjax.to_networkx(other).number_of_edges() == len(pairs)
    assert against_shuffles(links, rng)["clustering"] > 5
    assert against_shuffles(other, rng)["clustering"] == pytest.approx(1, abs=0.4)


def test_the_power_law_leads_only_on_a_power_law():
    rng = np.random.default_rng(0)
    assert power_law_lead(1 + rng.pareto(2, 4000)) > 0 > power_law_lead(rng.exponential(1, 4000))


def test_a_miss_of_a_published_error_is_named():
    results = made_up_sparse([0.017, 0.016, 0.030, 0.015])
    assert sparse.answer(results).endswith("3 of 4 networks. SNIP, 2% of the links: ours is 3.00%, against 2.4%.")
    assert sparse.tables(results)["Test errors"].cells["our error, %"][0] == "1.70 [1.65, 1.75]"


def test_rigl_gets_nesterovs_momentum_and_its_cuts():
    optimizer = sparse.with_nesterov("rigl", {})["optimizer"](0.2, 0.9)
    state = optimizer.init(0.0)
    steps = [optimizer.update(1.0, optax.tree.set(state, count=np.int32(count)))[0] for count in (0, 50_000, 60_000)]
    assert steps == pytest.approx([-0.38, -0.38 / 3, -0.38 / 9])


@pytest.mark.parametrize("preset", QUESTIONS[:3])
def test_the_arms_of_a_study_start_with_equal_live_links(tiny_data, preset):
    for arm in Sweep(read_config(preset, {"epochs": 200})["mnist"]).cells:
        drawn = arm.wiring.links(np.arange(1))
        measures = swjax.graph_measures(Links(drawn.source[0], drawn.target[0], drawn.layers))
        assert 5552 <= measures["live_links"] == measures["links"] <= 5558


def test_the_published_protocols_are_accepted(tiny_data, tmp_path):
    plan = EXPERIMENTS[sparse.PRESET].plan(Request(sparse.PRESET, tmp_path / "out", {}))
    assert list(plan.jobs) == ["dense", "snip", "snip_recheck", "rigl"]
    pixels = sparse.standardized_mnist()[0]
    assert (pixels.mean(), pixels.std()) == pytest.approx((0, 1), abs=1e-4)


def test_the_recheck_of_snip_is_labelled_and_left_out_of_the_tally():
    results = made_up_sparse([0.017, 0.016, 0.030, 0.015])
    rechecked = results | {"snip_recheck": results["snip"]}
    assert read_config(sparse.PRESET, {})["snip_recheck"]["init_scale"] == 0.06
    assert sparse.answer(rechecked) == sparse.answer(results)
    assert sparse.tables(rechecked)["Test errors"].cells["network"].str.contains("after the fact").sum() == 2


@pytest.mark.parametrize("preset", ["study_rewiring", "study_small_world", "study_worm"])
def test_a_confounded_finding_is_never_stated_without_its_confound(preset):
    (confound,) = confounds(preset)
    results = made_up_study(preset)
    assert questions.answer(preset, results).endswith(confound)
    assert confound in questions.tables(preset, results)["Differences"].notes
    manual = (ROOT / "docs/studies.md").read_text("utf-8")
    assert all(f"{confound}\n\n<!-- end {preset}: {block} -->" in manual for block in ("Answer", "Differences"))


def test_a_study_runs_from_its_files_to_its_answer(tiny_data, tmp_path, monkeypatch):
    cuts = {"mnist": {"trials": 2, "epochs": 1, "learning_rate": [0.003, 0.01]}}
    monkeypatch.setitem(EXPERIMENTS, "study_worm", EXPERIMENTS["study_worm"]._replace(quick=cuts))
    report = reproduce(["study_worm"], tmp_path / "out", quick=True)
    assert "Not shown. The worm cannot be judged" in report.text
    assert "†" in json.loads((tmp_path / "out/report.json").read_text())["tables"]["study_worm: Arms"]


def test_a_wrong_worm_is_found_before_any_training(tiny_data, tmp_path):
    tiny_data.write_text("Source,Target\na,b\n")
    with pytest.raises(InputError, match=r"nothing to run.*does not have the checksum"):
        reproduce(["study_worm"], tmp_path / "out", quick=True)
    assert not (tmp_path / "out").exists()


def test_a_run_fills_every_block_that_the_manual_has_for_it(tmp_path):
    results = {preset: made_up_study(preset) for preset in QUESTIONS} | {sparse.PRESET: made_up_sparse([0.02] * 4)}
    write_report(results, [], tmp_path / "run")
    (tmp_path / "docs/figures").mkdir(parents=True)
    pages = [Path(shutil.copy(ROOT / "docs" / page, tmp_path / "docs")) for page in ("replication.md", "studies.md")]
    script = runpy.run_path(str(ROOT / "scripts/write_manual.py"))
    script["main"]([str(tmp_path / "run"), f"--docs={tmp_path / 'docs'}"])

    text = "".join(page.read_text("utf-8") for page in pages)
    wanted = {name for name in re.findall("<!-- begin (.+) -->", text) if name.partition(":")[0] in results}
    assert wanted == set(script["blocks_of"](tmp_path / "run", script["read_contents"](tmp_path / "run")))
    assert {path.stem for path in tmp_path.glob("docs/figures/*")} == set(results)
