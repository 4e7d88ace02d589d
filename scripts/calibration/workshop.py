"""Making the known models. One that took training is kept on disk."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from calibration.models import MIXTURES, MODELS, UNSCORED
from calibration.students import untrained
from calibration.subject import Subject
from lacuna_eval.io.output import new_folder
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.saving import save_model
from lacuna_eval.release.opening import REFERENCE_FOLDERS, Release

_ALL = MIXTURES | MODELS | UNSCORED


@dataclass(frozen=True)
class Workshop:
    release: Release
    folder: Path

    @property
    def locks(self) -> Path:
        return self.folder / "locks"

    def load(self, name: str) -> LoadedModel:
        for reference, folder in REFERENCE_FOLDERS.items():
            if name == reference:
                return load_model(str(self.release.path(folder)))
        if not _ALL[name].is_trained:
            return self._make(name)
        kept = self.folder / "models" / name
        with FileLock(self.locks / f"making {name}"):
            if not kept.is_dir():
                made = self._make(name)
                with new_folder(kept) as scratch:
                    save_model(made, scratch)
        return load_model(str(kept))

    def _make(self, name: str) -> LoadedModel:
        start = _ALL[name].start
        loaded = (
            self.load(start) if isinstance(start, str) else untrained(self.release, start, name)
        )
        _ALL[name].edit(Subject(name, self.release, loaded, self.load))
        return loaded
