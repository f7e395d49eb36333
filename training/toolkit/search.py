"""A seeded search for a member's settings, within a budget of trials."""

from collections.abc import Callable
from typing import Any, TypeVar

from training.toolkit.specs import Member, Range

Spec = TypeVar("Spec", bound=Member)


def search(spec: Spec, merit: Callable[[int, Spec], float], seed: int) -> dict[str, Any]:
    """The settings of the trial with most merit, by tree-structured Parzen estimators."""
    import optuna

    assert spec.search
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=(spec.search.trials + 1) // 2, seed=seed)
    study, tried = optuna.create_study(direction="maximize", sampler=sampler), []
    for number in range(spec.search.trials):
        trial = study.ask()
        settings: dict[str, Any] = {}
        for name, values in spec.search.space.items():
            if not isinstance(values, Range):
                settings[name] = values[trial.suggest_categorical(name, range(len(values)))]
            elif isinstance(getattr(spec, name), float):
                settings[name] = trial.suggest_float(name, values.low, values.high, log=values.log)
            else:
                settings[name] = trial.suggest_int(name, int(values.low), int(values.high), log=values.log)
        tried.append(settings)
        study.tell(trial, merit(number, spec.with_settings(settings)))
    return tried[study.best_trial.number]
