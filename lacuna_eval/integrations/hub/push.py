"""`push`: scores onto a model's card."""

from collections.abc import Mapping

import yaml
from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    EvalResultEntry,
    eval_result_entries_to_yaml,
)

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.catalogue import LEADERBOARD_METRICS
from lacuna_eval.formats.results import Results
from lacuna_eval.integrations.hub.card_editing import with_scores
from lacuna_eval.integrations.hub.contents import RANKING_TASK, task_id
from lacuna_eval.io.adapter import ADAPTER_CONFIG
from lacuna_eval.io.hub import HubId, fetch, hub_id, model_folder, talking_to_hub, writer
from lacuna_eval.io.progress import notice
from lacuna_eval.io.text import read_text
from lacuna_eval.release.opening import find_release, stamp_of
from lacuna_eval.report import scored_card

_CARD, _RESULTS, _LEADERBOARD = "README.md", "lacuna-results.json", ".eval_results/lacuna.yaml"


def push(
    results: Results,
    name: str,
    release: str | None,
    create_pr: bool,
    allow_remote: bool,
    trusted: bool = False,
) -> str:
    """Put scores on a model's card, and return the address of the commit or pull request."""
    to = HubId.parse(name)
    if results.release.real_people and not allow_remote:
        raise LacunaError(
            "These scores are about people who may be real. To push them, add --allow-remote."
        )
    if results.model.hash is None:
        raise LacunaError(
            "A black box's results name no weights. Score the repository's model itself."
        )
    api = writer()
    with talking_to_hub(to):
        info = api.model_info(to.repo, revision=to.revision)
    at, present = HubId(to.repo, info.sha), {each.rfilename for each in info.siblings or ()}
    stamp = _require_same_model(results, at, present, trusted)
    results = _with_source(results, release, stamp)

    card = read_text(fetch(at, "model", _CARD)) if _CARD in present else ""
    files = {
        _CARD: with_scores(card, results, to.repo),
        scored_card.PLOT: scored_card.plot(results),
        # Even an id with a status is about a person.
        _RESULTS: results.model_dump_json(indent=2, exclude={"request"}),
    }
    if results.release.source:
        files[_LEADERBOARD] = _leaderboard_entries(results, HubId.parse(results.release.source))
    else:
        notice("The release is not on the Hub, so no leaderboard entry is written. See --release.")
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(path, text.encode()) for path, text in files.items()),
        *map(CommitOperationDelete, present & {_LEADERBOARD} - files.keys()),
    ]
    with talking_to_hub(to):
        commit = api.create_commit(
            to.repo,
            operations,
            commit_message=f"Add LACUNA Eval scores: {results.verdict.knowledge}",
            revision=to.revision,
            create_pr=create_pr,
            parent_commit=info.sha,  # the Hub refuses the commit if somebody has edited since
        )
    return commit.pr_url or commit.commit_url


def _require_same_model(
    results: Results, at: HubId, present: set[str], trusted: bool
) -> Mapping[str, str] | None:
    """Refuse results that are for another model, and return the release that its config names."""
    from lacuna_eval.models.local.user_model import hash_of_folder  # slow to import

    if not present & {"config.json", ADAPTER_CONFIG}:
        raise LacunaError(
            f"{at.repo} holds no model. Upload the scored model first, as with `hf upload`."
        )
    folder = model_folder(at, trusted)
    if (found := hash_of_folder(folder, trusted)) != results.model.hash:
        raise LacunaError(
            f"The results are for other weights, config or tokenizer than {at.repo} holds "
            f"({str(results.model.hash)[:16]}, not {found[:16]}). Score that repository, or "
            "upload the scored model."
        )
    return stamp_of(folder)


def _with_source(results: Results, release: str | None, stamp: Mapping[str, str] | None) -> Results:
    """Add the release's Hub id to results, since it may have been published after scoring."""
    if release:
        published = find_release(release, "--release", {"id": results.release.id}).describe().source
    else:
        is_same = stamp and stamp.get("id") == results.release.id
        named = stamp.get("source", "") if stamp and is_same else ""
        published = results.release.source or (named if hub_id(named) else None)
    return results.model_copy(
        update={"release": results.release.model_copy(update={"source": published})}
    )


def _leaderboard_entries(results: Results, release: HubId) -> str:
    commit = fetch(release, "dataset", "manifest.json").parent.name
    notes = f"{results.protocol.profile} profile, protocol {results.protocol.hash}"
    values = {task_id(n): m.value for n, m in results.metrics.items() if n in LEADERBOARD_METRICS}
    if (residue := values.get("residue_worst")) is not None:
        values = {RANKING_TASK: 1 - residue, **values}
    entries = [
        EvalResultEntry(release.repo, task, value, dataset_revision=commit, notes=notes)
        for task, value in values.items()
        if value is not None
    ]
    return yaml.safe_dump(eval_result_entries_to_yaml(entries), sort_keys=False)
