"""The user's tracked numbers: the network that they see, and how a resumed run knows them."""

import dataclasses
import functools
import types

import jax
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from running import force_backend, python, sweep

import swjax
from swjax.sweeps.plan.code_digest import code_digest


@pytest.fixture(autouse=True)
def quick_to_compile(monkeypatch):
    force_backend(monkeypatch, "kernel", tile=3)


def named_ring(seed):
    return nx.relabel_nodes(nx.cycle_graph(6), lambda node: f"cell {seed} {node}")


def moved_links(net):
    return (net.mask & ~swjax.to_mask(net.first_links)).sum()


def test_a_function_gets_what_swjax_network_gives():
    rng, seen = np.random.default_rng(0), {}
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["a", "b", "c"])

    def remember(net):
        seen[net.link_params["w"].tobytes()] = net
        return 0

    left_out = {"layers": None, "patterns": None, "n_rewire": None}
    settings = {"task": (frame, rng.choice(list("xyz"), 60)), "wiring": named_ring, **left_out}
    result = sweep(**settings, density=0.5, plasticity="set", trials=3, track={"seen": remember, "moved": moved_links})
    for trial in range(3):
        expected = swjax.network(result, trial=trial)
        found = seen[expected.link_params["w"].tobytes()]
        for field in dataclasses.fields(expected):
            np.testing.assert_equal(*(jax.tree.leaves(getattr(net, field.name)) for net in (found, expected)))
        assert found.names[3].startswith("cell")
        assert len(found.rows("test")) == 15
        assert result.moved[trial] == moved_links(expected) > 0
    assert (result.moved_curve.sel(epoch=4) == 0).all()
    assert (result.moved_curve.sel(epoch=5) > 0).all()


def test_a_function_that_differs_only_on_trained_networks_does_not_resume(tmp_path):
    def above(limit):
        return {"large": lambda net: (abs(net.link_params["w"]) > limit).sum()}

    sweep(track=above(5), trials=3, out=tmp_path)
    with pytest.raises(swjax.InputError, match="a function of track has changed"):
        sweep(track=above(6), trials=4, out=tmp_path)
    assert sweep(track=above(5), trials=4, out=tmp_path).large.notnull().all()


def test_a_function_that_reads_a_changed_file_does_not_resume_and_one_that_keeps_a_log_does(tmp_path):
    limit, log = tmp_path / "limit.txt", []

    def large(net):
        log.append(net)
        return (abs(net.link_params["w"]) > float(limit.read_text())).sum()

    limit.write_text("0.5")  # No first weight is that large.
    settings = {"track": {"large": large}, "out": tmp_path / "run"}
    sweep(**settings, trials=3)
    assert sweep(**settings, trials=4).large.any()
    limit.write_text("50")
    with pytest.raises(swjax.InputError, match=r"track\['large'\] gave .* and now gives 0"):
        sweep(**settings, trials=5)


def defined(code):
    """The function `f` of a script."""
    namespace = {"__name__": "__main__", "np": np, "pd": pd, "jax": jax, "functools": functools, "types": types}
    exec(code, namespace)
    return namespace["f"]


SCRIPTS = [
    "f = lambda net: net > {}",
    "f = lambda net: [weight > {} for weight in net]",
    "f = lambda net: net.part{}",
    "f = lambda net, limit={}: limit",
    "LIMIT = {}\nf = lambda net: LIMIT",
    "OPTIONS = dict(limits=[{}], names={{'a', 'b'}})\nf = lambda net: OPTIONS",
    "X = np.zeros((2000, 3))\nX[1000] = {}\nf = lambda net: net(X)",
    "X = np.full((9, 3), {})[::2]\nf = lambda net: net(X)",
    "X = pd.DataFrame(dict(kind=['a', '{}']))\nf = lambda net: net(X)",
    "X = jax.numpy.ones(3) * {}\nf = lambda net: net(X)",
    "def helper(n):\n    return helper(n - 1) if n else {}\nf = lambda net: helper(3)",
    "helper = jax.jit(lambda w: w * {})\nf = lambda net: helper(net)",
    "helper = functools.cache(lambda w: w * {})\nf = lambda net: helper(net)",
    "f = functools.partial(lambda net, limit: limit, limit={})",
    "mine = types.ModuleType('__main__')\nmine.helper = lambda: {}\nf = lambda net: mine.helper()",
    "class Score:\n    def __call__(self, net):\n        return {}\nf = Score()",
    "class Score:\n    @staticmethod\n    def of(net):\n        return {}\nf = lambda net: Score.of(net)",
    "class Score:\n    @classmethod\n    def of(cls, net):\n        return {}\nf = lambda net: Score.of(net)",
    "def f(net):\n    return f.limit\nf.limit = {}",
    "g = lambda net, limit: limit\nf = functools.update_wrapper(functools.partial(g, limit={}), g)",
    "class Score:\n    def of(self, net):\n        return self.limit\ns = Score()\ns.limit = {}\nf = s.of",
]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_function_is_known_by_its_code_and_by_all_that_it_reads(script):
    first, again, changed = (code_digest(defined(script.format(number))) for number in (1, 1, 2))
    assert first == again != changed


def test_comments_lines_and_local_names_do_not_count():
    assert code_digest(defined("f = lambda net: net + 1")) == code_digest(defined("# A\n\nf = lambda other: other+1"))


def test_a_global_that_shares_an_attributes_name_does_not_count():
    assert code_digest(defined("f = lambda net: net.mask")) == code_digest(
        defined("mask = 1\nf = lambda net: net.mask")
    )


def test_a_function_may_read_what_cannot_be_pickled(tmp_path):
    np.savez(tmp_path / "rows.npz", x=np.eye(3))
    with np.load(tmp_path / "rows.npz") as rows:
        assert code_digest(lambda net: net(rows["x"])) != code_digest(lambda net: net(rows["y"]))


def test_a_function_is_known_alike_in_another_process():
    script = """
import threading, numpy as np
from swjax.sweeps.plan.code_digest import code_digest
X, LOCK, NAMES = np.eye(3), threading.Lock(), {"a", "b", "c", "d"}
print(code_digest(lambda net: np.abs(X).sum() + (net in NAMES) + (net in {"e", "f", "g"}) + LOCK.locked()))
"""
    assert python(script, PYTHONHASHSEED="1") == python(script, PYTHONHASHSEED="2")
