"""What the migration of format 2 keeps and drops, besides the predictions."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from saved_models.cases import CASES

from sksparse_dnn._saving.format import unpack

SAVED = Path(__file__).parents[1] / "saved_models"


class Unloaded:
    def __setstate__(self, state):
        self.state = state | {"_model": unpack(state["_model"])}


class StateUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        is_ours = module == "sksparse_dnn"
        return Unloaded if is_ours else super().find_class(module, name)


def old_state(name):
    with (SAVED / "v2" / f"{name}.pkl").open("rb") as file:
        return StateUnpickler(file).load().state


def load(name):
    return pickle.loads((SAVED / "v2" / f"{name}.pkl").read_bytes())


def arrays(value):
    """Yield each array in some plain data, and the dict or list that holds it."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, np.ndarray) and item.size:
            yield value, key
        elif isinstance(item, dict | list):
            yield from arrays(item)


@pytest.mark.filterwarnings("ignore:.*not seen:UserWarning")
def test_an_rbm_keeps_its_scores():
    with np.load(SAVED / "rbm_scores_of_v2.npz") as recorded:
        assert len(recorded) > 40
        for key, expected in recorded.items():
            name, query = key.split(": ")
            model = load(name)
            X = CASES[name].data().queries[query]
            errors = abs(model.score_samples(X) - expected) / abs(expected).clip(1)
            if name == "rbm_written":
                # Gaps are filled by sampling, whose seeds follow the order of the
                # units, and a date's units change their places.
                table = model._model.layout.table
                is_whole = ~np.isnan(table.read(X).numbers(slice(None))).any(axis=1)
                assert errors.mean() < 0.02, key
                errors = errors[is_whole]
            assert errors.max(initial=0) < 1e-4, key


@pytest.mark.parametrize("name", ["pairs", "pairs_concatenated", "written"])
def test_the_sums_and_means_of_targets_are_not_saved_again(name):
    saved = unpack(load(name).__getstate__()["_model"])
    floats = [holder[key] for holder, key in arrays(saved)]
    held = np.concatenate([a for a in floats if a.dtype.kind == "f"], axis=None)
    for member in old_state(name)["_model"]["members"]:
        by_fold = member["statistics"]["sums"]
        sums = by_fold.sum(axis=0)
        means = 2 * sums[:, 1:] / (sums[:, :1] + 2)
        for secret in (by_fold[..., 1:], sums[:, 1:], means):
            assert np.isin(secret[secret != 0], held.astype("f4")).mean() < 0.02


@pytest.mark.parametrize("name, solver", [("bins", "adam"), ("sgd", "sgd")])
def test_a_model_keeps_its_solver(name, solver):
    case = CASES[name]
    X, signal, _ = case.data()
    model = load(name)
    for _ in range(2):
        assert model.settings_["solver"] == solver
        assert [own["solver"] for own in model.member_settings_] == [solver] * 2
        model.partial_fit(X, case.target(signal))


@pytest.mark.parametrize("name", ["written", "pruned", "rbm_written"])
def test_a_file_with_a_shortened_array_is_refused_or_harmless(name):
    kind = type(CASES[name].estimator)
    X = CASES[name].data().queries["in range"]
    state = old_state(name)
    n_refused = 0
    for holder, key in [*arrays(state["_model"])]:
        whole = holder[key]
        holder[key] = whole[..., :-1]
        model = object.__new__(kind)
        try:
            model.__setstate__(state)
        except ValueError:
            n_refused += 1
        else:
            assert np.isfinite(model.transform(X)).all()
        holder[key] = whole
    assert n_refused > 20
