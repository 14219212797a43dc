import numpy as np
import pytest

from swjax.errors import InputError
from swjax.tasks.sources import open_task
from swjax.tasks.tables import encoding

PETS = [
    ["weight", "colour", "legs", "kind"],
    [1.5, "red", 4, "cat"],
    ["?", "blue", 0, "dog"],
    [2.5, "", 2, "cat"],
    [0, "red", 4, "dog"],
    [3.5, "blue", 2, "NA"],
    [4.5, "red", 4, "dog"],
]


def test_what_was_understood(open_text):
    task = open_text(PETS, target="Kind")
    assert (task.inputs, task.outputs) == (("weight", "colour=blue", "colour=red", "legs"), ("cat", "dog"))
    assert (task.kind, task.sampling) == ("classification", "resampled")
    for fact in (
        "5 rows, 4 inputs",
        "2 classes in column 'kind': 'cat' (2), 'dog' (3)",
        "missing values: 1 in column 'weight', 1 in column 'colour'",
        "rows dropped for lack of a target: 1",
    ):
        assert fact in task.summary


def test_drop_and_categorical(open_text):
    task = open_text(PETS, target=4, drop=("colour",), categorical=("3",))
    assert task.inputs == ("weight", "legs=0", "legs=2", "legs=4")


@pytest.mark.parametrize(
    ("marker", "counts"),
    [
        ("0", "2 in column 'weight', 1 in column 'colour', 1 in column 'legs'\n"),
        ("legs:0.0", "1 in column 'weight', 1 in column 'colour', 1 in column 'legs'\n"),
        ("2:blue", "1 in column 'weight', 2 in column 'colour'\n"),
    ],
)
def test_missing_markers(open_text, marker, counts):
    assert f"missing values: {counts}" in open_text(PETS, target=4, missing=(marker,)).summary


def test_the_fingerprint_follows_values_not_names(open_text):
    original = open_text(PETS, target=4).fingerprint
    assert open_text(PETS[1:], target=4).fingerprint == original
    assert open_text([*PETS[:-1], [4.6, "red", 4, "dog"]], target=4).fingerprint != original


@pytest.mark.parametrize(
    ("extra_row", "options", "message"),
    [
        ([], {"target": None}, "--target is required .* 1 to 4 or a name: 'weight'"),
        ([], {"target": "knid"}, "no column 'knid'; a name such as 'kind'"),
        ([], {"target": 0}, "a number from 1 to 4"),
        ([], {"drop": (4,)}, "--drop names column 'kind'"),
        ([], {"drop": (1, 2, 3)}, "no column left"),
        ([], {"missing": ("dog",)}, "2 rows with a target"),
        ([], {"problem": "regression"}, "line 2: regression needs a number"),
        ([], {"problem": "ranking"}, "--problem must be"),
        (["heavy", "red", 4, "dog"], {}, "line 8: 'heavy' in column 'weight' is not a number"),
        (["inf", "red", 4, "dog"], {}, "line 8: inf in column 'weight'"),
        ([1, "Red", 4, "dog"], {}, "both 'Red' and 'red'"),
        ([1, "red.", 4, "dog"], {}, "both 'red' and 'red.'"),
        ([1, "ｒｅｄ", 4, "dog"], {}, "both 'red' and 'ｒｅｄ'"),
        ([1, "red", 4, "dgo"], {}, "line 8: class 'dgo' occurs only once"),
    ],
)
def test_errors_name_the_cause(open_text, extra_row, options, message):
    with pytest.raises(InputError, match=message):
        open_text([*PETS, extra_row], **{"target": 4} | options)


def test_a_name_that_is_another_columns_number(open_text):
    rows = [["x", "1", "y"], *([i / 3, i % 2, i / 7] for i in range(8))]
    with pytest.raises(InputError, match="choose by number, '#2' or '#1'"):
        open_text(rows, target=1, header=True)
    assert open_text(rows, target="#2", header=True).outputs == ("0", "1")


def test_too_many_categories_are_refused(open_text, monkeypatch):
    monkeypatch.setattr(encoding, "MAX_VALUES", 10)
    with pytest.raises(InputError, match="categories of column 'colour' take rows × inputs over the limit"):
        open_text(PETS, target=4)


def test_a_test_file_is_matched_by_name_and_adds_no_neurons(open_text):
    test = [["kind", "legs", "colour", "weight"], ["dog", 6, "green", 9.5], ["cat", 8, "red", 7.5]]
    task = open_text(PETS, target="kind", test=test)
    assert task.inputs == open_text(PETS, target="kind").inputs
    for seed in range(3):
        split = task.draw(np.random.default_rng(seed))
        assert (len(split.train.x), len(split.validation.x)) == (3, 2)
        raw = split.test.x * split.scaling.input_scale + split.scaling.input_offset
        np.testing.assert_allclose(raw, [[9.5, 0, 0, 6], [7.5, 0, 1, 8]], atol=1e-5)
        assert split.test.y.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ([PETS[0], [1, "red", 4, "bird"]], "test.csv line 2: class 'bird' is not among"),
        ([PETS[0], [1, "red", 4, "dog."]], "test.csv line 2: column 'kind' has both 'dog' and 'dog.'"),
        ([PETS[0], [1, "red", 4, "?"]], "has no row with a target"),
        ([row[1:] for row in PETS], "has 3 columns"),
        ([["mass", *PETS[0][1:]], PETS[1]], "no column 'weight'"),
    ],
)
def test_a_test_file_that_does_not_match(open_text, test, message):
    with pytest.raises(InputError, match=message):
        open_text(PETS, target=4, test=test)


def _kind(y, **options):
    return open_task((np.random.default_rng(0).normal(size=(len(y), 2)), y), **options).kind


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        (np.repeat([2, 4], [70, 30]), "classification"),
        (np.repeat([1.0, 2.0, 3.0], [3, 7, 90]), "classification"),
        (np.arange(100) % 10, "classification"),
        (np.repeat([0.5, 1.0, 1.5], 20), "regression"),
        (RNG.integers(18, 80, 300), "regression"),
        (RNG.integers(100, 900, 12) * 1000, "regression"),
    ],
)
def test_plain_targets_are_inferred(y, kind):
    assert _kind(y) == kind


@pytest.mark.parametrize("y", [RNG.poisson(2, 300), np.repeat([3, 4, 5, 6, 8], 20), np.arange(260) % 26])
def test_counts_ratings_and_many_codes_are_asked_about(y):
    with pytest.raises(InputError, match="may be classes or amounts"):
        _kind(y)
    for problem in ("classification", "regression"):
        assert _kind(y, problem=problem) == problem


def test_measurements_are_not_made_classes():
    with pytest.raises(InputError, match="too many classes"):
        _kind(np.linspace(0, 1, 30), problem="classification")
