"""Run a method on a release's model, and save the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from lacuna_eval.distributed.processes import entered_on_main, on_main
from lacuna_eval.distributed.shards import all_reduce
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.results import METHOD_RECORD, MethodInfo, MethodRecord
from lacuna_eval.formats.settings import parse_settings
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.output import new_folder
from lacuna_eval.models.local.fingerprint import fingerprint
from lacuna_eval.models.local.saved_form import as_held
from lacuna_eval.models.local.saving import save_model
from lacuna_eval.models.local.user_model import describe_model, hash_of_folder, load_user_model
from lacuna_eval.release.opening import STAMP_KEY, Release
from lacuna_eval.training.meter import counting_tokens
from lacuna_eval.unlearn.as_adapter import factors_of, save_adapter
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.job import Job
from lacuna_eval.unlearn.methods import method_named
from lacuna_eval.unlearn.sets import read_set
from lacuna_eval.unlearn.settings import MethodSettings


def settings_of(name: str, tuning: Tuning, overrides: Sequence[str]) -> MethodSettings:
    """Resolve a method's settings. The release supplies those that it has no default for."""
    method = method_named(name)
    offered = {
        "learning_rate": tuning.unlearning_rate * method.rate_factor,
        "batch_size": tuning.batch_size,
    }
    fields = method.settings.model_fields
    defaults = {key: value for key, value in offered.items() if fields[key].is_required()}
    settings: MethodSettings = parse_settings(method.settings, defaults, overrides, name)
    return settings


def unlearn(
    name: str,
    release: Release,
    out: Path,
    overrides: Sequence[str],
    seed: int,
    forget_masks: Mapping[str, Tensor] | None = None,
    start: str | None = None,
    within: Path | None = None,
    trusted: bool = False,
    continues: bool = False,
) -> None:
    """Run a method, and save the model. `start` stands in for the release's; `within` confines.

    With `continues`, `start` came from this release, by earlier unlearning.
    """
    method, settings = method_named(name), settings_of(name, release.manifest.tuning, overrides)
    source = start or str(release.path("model"))
    loaded = load_user_model(Path(source), None, trusted, writable=True)
    forget_masks = forget_masks and as_held(loaded.model, forget_masks)
    movable, described = forget_masks, settings.model_dump()
    described |= {"requests": release.requests} if release.requests else {}
    spent: int | None = 0
    if continues:
        earlier = describe_model(Path(source), loaded)
        described["from"] = str(earlier.hash)[:16]
        spent = earlier.method.tokens if earlier.method else None
        served = earlier.method.settings.get("requests") if earlier.method else None
        if served and release.requests and served < release.requests - 1:
            raise LacunaError(
                f"{source} has served {served} request(s), and with --from a method is given only "
                f"the last. Serve the next one first, with --requests {served + 1}."
            )
    if within:
        movable, described["within"] = (
            read_set(within, loaded.model, release),
            hash_file(within)[:16],
        )
        if forget_masks:
            movable = {
                key: movable[key] & forget_masks[key] for key in movable.keys() & forget_masks
            }
        if not any(each.any() for each in movable.values()):
            raise LacunaError(f"{within} leaves {name} no weight to move. Choose a larger set.")

    data = TrainingData(release, loaded.tokenizer, settings.batch_size, seed)
    adapter = factors_of(Path(source), loaded.model.device, trusted)
    job = Job(name, loaded.model, source, data, movable, trusted, adapter)
    with entered_on_main(new_folder(out)) as folder:
        torch.manual_seed(seed)  # for a method that draws from it
        with counting_tokens(loaded.model) as count:
            method.run(job, settings)
        tokens = None if spent is None else spent + int(all_reduce(count))
        whole = release.manifest.retraining_tokens
        cost = tokens / whole if tokens is not None and whole else None
        if start is None or continues:  # the release may have moved since it was built
            setattr(loaded.model.config, STAMP_KEY, release.stamp)
        if adapter:
            rank = max(len(each.down) for each in adapter.values())
            save_adapter(loaded, Path(source), rank, folder, trusted)
            model_hash = hash_of_folder(folder, trusted)  # merging it rounds anew
        else:
            save_model(loaded, folder)
            model_hash = fingerprint(loaded)
        info = MethodInfo(name=name, settings=described, seed=seed, tokens=tokens, cost=cost)
        record = MethodRecord(model_hash=model_hash, method=info).model_dump_json(indent=2)
        on_main(lambda: (folder / METHOD_RECORD).write_text(record, encoding="utf-8"))
