"""The settings that were chosen for the baselines."""

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.release.named import NAMED, baselines_for
from lacuna_eval.release.opening import Release


def tuned_settings(method: str, release: Release) -> list[str]:
    """Return, as `--set` takes them, the settings of a method's baseline on a release."""
    fix = "or search for settings with `lacuna tune`."
    if not (stored := baselines_for(release.manifest.id)):
        having = " or ".join(name for name, each in NAMED.items() if each.baselines.is_file())
        raise LacunaError(
            f"--tuned needs baselines, and {release.manifest.name} ({release.manifest.id}) comes "
            f"with none. Give --release {having}, {fix}"
        )
    known = {
        run.label: {key: value for key, value in run.settings.items() if key != "method"}
        for run in stored.runs
        if run.settings and run.settings["method"] == run.label
    }
    if method not in known:
        raise LacunaError(f"'{method}' has no baseline. Choose from {', '.join(known)}, {fix}")
    return as_overrides(known[method])
