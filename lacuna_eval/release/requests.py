"""A release as it stands when only its first deletion requests have come in.

Each request is one forget group, the last injected first. What is left is then a checkpoint of the
build, so there is an exact gold after every request.
"""

import copy
from typing import Any

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import FORGET, RETAIN, SIDES
from lacuna_eval.release.opening import Release


def after_requests(release: Release, count: int | None, only_last: bool = False) -> Release:
    """Return a view of the release after its first `count` deletion requests."""
    # Who has not asked yet is retained. `only_last` leaves out those who asked earlier.
    if count is None:
        return release
    order = sorted(release.manifest.forget_groups, reverse=True)
    if not release.manifest.has_gold:
        raise LacunaError(
            f"--requests needs groups that went in by stages, and {release.source} has none. "
            "Leave it out."
        )
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= len(order):
        raise LacunaError(
            f"{release.source} has {len(order)} forget group(s), one for each request. "
            f"Give --requests from 1 to {len(order)}, not {count!r}."
        )
    asking, pending = order[count - 1 if only_last else 0 : count], order[count:]
    if asking == order:
        return release
    view = copy.copy(release)
    view.requests, view.pending_groups = count, pending
    retained = sorted([*release.manifest.retain_groups, *pending])
    groups = {"forget_groups": sorted(asking), "retain_groups": retained}
    view.manifest = release.manifest.model_copy(update=groups)
    view.rows = _regrouped(release, asking, pending)
    return view


def _regrouped(release: Release, asking: list[int], pending: list[int]) -> dict[str, list[Any]]:
    sides = dict.fromkeys(asking, FORGET) | dict.fromkeys(pending, RETAIN)
    side_of = {row.person_id: sides.get(row.group or 0) for row in release.train(FORGET)}
    owner = {fact.id: fact.person_id for fact in release.facts(FORGET)}

    def side(row: Any) -> str | None:
        """Say on which side a row now is. A question about people on both belongs to neither."""
        people = (
            map(owner.get, row.target_fact_ids) if isinstance(row, Question) else [row.person_id]
        )
        found = {side_of[each] for each in people}
        return found.pop() if len(found) == 1 else None

    rows = {}
    for config in ("facts", "corpus", "train", "validation", "questions"):
        forget, retain = (release.read(config, each) for each in SIDES)
        rows[f"{config}/forget"] = [row for row in forget if side(row) == FORGET]
        rows[f"{config}/retain"] = retain + [row for row in forget if side(row) == RETAIN]
    return rows
