"""`publish`: a release as three repositories under one tag."""

import json
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, DatasetInfo, HfApi, ModelInfo
from huggingface_hub.errors import RepositoryNotFoundError

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import Published
from lacuna_eval.integrations.hub.contents import LEADERBOARD, Contents, contents, reference_scores
from lacuna_eval.io.hub import HubId, Kind, RefusedError, fetch, talking_to_hub, writer
from lacuna_eval.io.progress import notice
from lacuna_eval.release.opening import MANIFEST, Release, release_id
from lacuna_eval.report.release_cards import RELEASE_TAG

_STALE = (".safetensors", ".parquet", ".index.json")  # what would be read as part of this release


class _Repository(NamedTuple):
    folder: str  # in the release
    id: HubId
    kind: Kind


def _repositories(to: HubId) -> list[_Repository]:
    """List the repositories with the data last, so that readers never see half a release."""
    return [
        _Repository("truth", to._replace(repo=f"{to.repo}-truth"), "model"),
        _Repository("model", to, "model"),
        _Repository("data", to, "dataset"),
    ]


def destination(release: Release, name: str, tag: str | None, is_synthetic: bool) -> HubId:
    """Work out the repository and tag, and refuse a release that may not be published."""
    manifest, to = release.manifest, HubId.parse(name)
    if manifest.real_people and not is_synthetic:
        raise LacunaError(
            "This release was built from your own people, who may be real. If they are all "
            "synthetic, add --synthetic."
        )
    if not release.certified:
        raise LacunaError(
            "Only a release that has passed its certificate can be published. "
            f"See `lacuna verify {release.source}`."
        )
    if release_id(manifest.files) != manifest.id:
        raise LacunaError("The manifest's id is not that of its files. Build the release again.")
    return HubId.parse(f"{to.repo}@{tag or to.revision or f'release-{manifest.id}'}")


def planned(release: Release, to: HubId) -> list[str]:
    files, _ = contents(release, to, {})
    lines = []
    for repository in _repositories(to):
        lines.append(f"{repository.kind} {repository.id}")
        for name, each in _within(files, repository).items():
            lines.append(
                f"  {name}  {len(each) if isinstance(each, bytes) else each.stat().st_size:,} bytes"
            )
    return [*lines, "  manifest.json, and references/ once they are scored"]


def publish(release: Release, to: HubId, private: bool, profile: str) -> None:
    """Upload a release, with one commit to each repository. No file is sent twice."""
    if (existing := on_main(lambda: _prepared(release, to, private))) is not None:
        references = reference_scores(release, to, profile)  # which a launch does together
        on_main(lambda: _send(release, to, references, existing))


def _prepared(release: Release, to: HubId, private: bool) -> dict[_Repository, list[str]] | None:
    """Create the repositories, and return the files that each has, or None if all is done."""
    api, repositories = writer(), _repositories(to)
    existing = {each: _existing_files(api, each, private) for each in repositories}
    if existing[repositories[-1]] and _tagged(api, repositories[-1]):
        theirs = json.loads(fetch(to, "dataset", Path(MANIFEST).name).read_bytes())["id"]
        if theirs != release.manifest.id:
            raise LacunaError(f"{to} is another release. Choose another --tag.")
        notice(f"{to} is published already, so nothing was sent.")
        return None
    for repository in repositories:  # a refusal should not come after hours of scoring
        with talking_to_hub(repository.id):
            api.create_repo(
                repository.id.repo, repo_type=repository.kind, private=private, exist_ok=True
            )
    return existing


def _send(
    release: Release,
    to: HubId,
    references: dict[str, bytes],
    existing: dict[_Repository, list[str]],
) -> None:
    api, (files, manifest) = writer(), contents(release, to, references)
    commits: dict[str, str] = {}

    def upload(repository: _Repository) -> str:
        inside = _within(files, repository)
        return _upload(api, repository, inside, existing[repository], manifest.id)

    *models, data = _repositories(to)
    for repository in models:
        commits[repository.folder] = f"{repository.id.repo}@{upload(repository)}"
    manifest.published = Published(data=str(to), **commits)
    files[MANIFEST] = manifest.model_dump_json(indent=2).encode()
    try:
        upload(data)
    except RefusedError as error:
        if not any(word in str(error) for word in ("eval.yaml", "evaluation_framework")):
            raise
        notice(f"warning: {error} So the release is published without a leaderboard.")
        del files[LEADERBOARD]
        upload(data)


def _within(files: Contents, repository: _Repository) -> Contents:
    prefix = f"{repository.folder}/"
    return {
        name.removeprefix(prefix): each for name, each in files.items() if name.startswith(prefix)
    }


def _existing_files(api: HfApi, repository: _Repository, private: bool) -> list[str]:
    name = repository.id.repo
    with talking_to_hub(HubId(name)):
        try:
            info = api.repo_info(name, repo_type=repository.kind)
        except RepositoryNotFoundError:
            return []
    if private and not info.private:
        raise LacunaError(
            f"The {repository.kind} {name} exists and is public. Choose another --to."
        )
    assert isinstance(info, ModelInfo | DatasetInfo)
    files = [each.rfilename for each in info.siblings or () if each.rfilename != ".gitattributes"]
    card = "README.md" in files and fetch(HubId(name, info.sha), repository.kind, "README.md")
    if files and not (card and RELEASE_TAG.encode() in card.read_bytes()):
        raise LacunaError(f"The {repository.kind} {name} holds other work. Choose another --to.")
    return files


def _tagged(api: HfApi, repository: _Repository) -> str | None:
    """The commit that the tag is on, if it exists."""
    name, tag = repository.id
    with talking_to_hub(repository.id):
        if tag not in [
            each.name for each in api.list_repo_refs(name, repo_type=repository.kind).tags
        ]:
            return None
        return api.repo_info(name, repo_type=repository.kind, revision=tag).sha


def _upload(
    api: HfApi, repository: _Repository, files: Contents, existing: list[str], release: str
) -> str:
    name, tag = repository.id
    notice(f"Uploading the {repository.folder} to {name}.")
    operations: list[CommitOperationAdd | CommitOperationDelete] = [
        *(CommitOperationAdd(path, each) for path, each in files.items()),
        *(
            CommitOperationDelete(path)
            for path in existing
            if path.endswith(_STALE) and path not in files
        ),
    ]
    with talking_to_hub(repository.id):
        if tagged := _tagged(api, repository):  # by a run that was interrupted
            card = fetch(HubId(name, tagged), repository.kind, "README.md").read_text("utf-8")
            if release not in card:
                raise LacunaError(f"{repository.id} is another release. Choose another --tag.")
            return tagged
        commit = api.create_commit(
            name, operations, commit_message=f"Publish release {release}", repo_type=repository.kind
        ).oid
        api.create_tag(name, tag=str(tag), revision=commit, repo_type=repository.kind)
    return commit
