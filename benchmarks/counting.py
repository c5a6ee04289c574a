"""Counts the whole plan of simulated traffic, and prints the errors, the raised axles and the measures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import click

from lane_app import compile_cache

compile_cache.prepare()

import numpy as np
from tqdm import tqdm

from benchmarks.traffic import ACCEPTANCE_ROUND, BACKLIT, DRAWN, SUNLIT, Trial, counted, plan
from calibration.datasets.public import load_public
from calibration.evaluation.clip_report import outcomes_table
from calibration.evaluation.tables import Table
from calibration.evaluation.vehicles import Outcome, Pairing
from lane_app import logs
from lane_app.commands.printing import print_tables
from lane_app.settings import load_model

SETS = {DRAWN: (), SUNLIT: ("trucks-park", "trucks-fence", "trucks-wide"), BACKLIT: ("trucks-backlit",)}


@cache
def _photos(data: Path, for_tuning: bool) -> list:
    public = load_public(data)
    return public.training if for_tuning else public.test


def _count(data: Path, for_tuning: bool, model_path: Path | None, trial: Trial) -> list[Pairing]:
    photos = [photo for photo in _photos(data, for_tuning) if photo.set_name in SETS[trial.source]]
    return counted(trial, load_model(model_path), photos)


def _share(name: str, hits: Iterable[bool]) -> tuple[str, int, int, str]:
    hits = list(hits)
    return name, len(hits), sum(hits), f"{np.mean(hits):.2%}" if hits else "–"


def _measures(pairings: list[Pairing]) -> Iterator[tuple[str, int, int, str]]:
    right = [(each.truth, each.vehicle) for each in pairings if each.outcome == Outcome.RIGHT]
    lifts = [
        (lift_m, position in truth["raised_positions"], position in vehicle.raised_positions)
        for truth, vehicle in right
        for position, lift_m in enumerate(truth.get("lifts_m", ()), 1)
    ]
    yield _share("Lifted 10 cm or more, called raised", (called for lift_m, _, called in lifts if lift_m >= 0.1))
    yield _share("On the road, called raised", (called for _, raised, called in lifts if not raised))
    spacings = [
        each
        for truth, vehicle in right
        for each in zip(truth["spacings_m"], vehicle.measures.spacings_m or (), strict=False)
    ]
    yield _share("Spacings within 3%", (abs(found.value / true - 1) < 0.03 for true, found in spacings))
    measures = {"spacings_m": spacings}
    for name in ("height_m", "first_axle_height_m", "length_m"):
        both = [(truth[name], found) for truth, vehicle in right if (found := getattr(vehicle.measures, name))]
        measures[name] = both
        if name != "length_m":
            yield _share(f"{name} within 10 cm", (abs(true - it.value) < 0.1 for true, it in both if not it.at_least))
    for name, both in measures.items():
        yield _share(f"{name} within its uncertainty", (it.span[0] <= true <= it.span[1] for true, it in both))


def report(results: dict[Trial, list[Pairing]]) -> None:
    scenarios, sources = defaultdict(list), defaultdict(list)
    extra = defaultdict(list)
    for trial, pairings in results.items():
        for each in pairings:
            if trial.is_extra:
                extra[f"{trial.scenario}, {trial.source}"].append(each)
            elif each.truth and "frames_lost" in each.truth["flags"]:
                extra["an axle whole in no frame"].append(each)
            else:
                scenarios[trial.scenario].append(each)
                sources[trial.source].append(each)
            if each.outcome != Outcome.RIGHT and not (trial.is_extra and each.outcome == Outcome.WRONG_FLAGGED):
                truth = each.truth and f"{each.truth['kind']} of {each.truth['axles']} at {each.truth['start_s']} s"
                found = each.vehicle and f"{each.vehicle.axles} at {each.vehicle.start_s:.1f} s"
                flags = " ".join(each.vehicle.flags if each.vehicle else ())
                click.echo(f"{trial.scenario}, {trial.source}, seed {trial.seed}: {truth}; counted {found} {flags}")
    held = [each for group in sources.values() for each in group]
    print_tables(map(outcomes_table, (scenarios, sources, extra)))
    print_tables([Table("Drawn vehicles that were counted right", ("", "Of", "Count", ""), list(_measures(held)))])


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--round", "round_number", default=ACCEPTANCE_ROUND, help="Others than the default leave the test split alone."
)
@click.option("--model", "model_path", type=click.Path(path_type=Path))
def main(data: Path, round_number: int, model_path: Path | None) -> None:
    """DATA holds the public photos."""
    logs.configure()
    trials = list(plan(round_number))
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(_count, data, round_number != ACCEPTANCE_ROUND, model_path), trials)
        report(dict(zip(trials, tqdm(results, total=len(trials), unit="clip", leave=False), strict=True)))


if __name__ == "__main__":
    main()
