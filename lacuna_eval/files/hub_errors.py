"""The Hub's errors in plain words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from lacuna_eval.errors import LacunaError, UnavailableError
from lacuna_eval.files.hub_names import HubId


class RefusedError(LacunaError):
    """The Hub found fault with what it was sent, and would again."""


@contextmanager
def talking_to_hub(source: HubId, file: str = "") -> Iterator[None]:
    """A server's own message can quote a token, so it is passed on only where it is the cause."""
    try:
        yield
    except LacunaError:
        raise
    except Exception as error:
        raise _explained(error, source, file) from None


def _explained(error: Exception, source: HubId, file: str) -> Exception:
    from huggingface_hub import errors

    chain: list[BaseException] = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    for each in chain:
        if isinstance(each, errors.RevisionNotFoundError):
            return LacunaError(f"{source.repo} has no revision '{source.revision}'. Check it.")
        if isinstance(each, errors.RemoteEntryNotFoundError):
            return LacunaError(f"{source} has no {file or 'such file'}. Check the name.")
        if isinstance(each, errors.HfHubHTTPError):
            return _by_status(each.response.status_code, source, each.server_message or "")
    if isinstance(error, errors.HFValidationError):
        return LacunaError(f"'{source}' is neither a folder nor a Hub id. Check the name.")
    unreachable = errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled
    if any(isinstance(e, unreachable) or type(e).__module__.startswith("httpx") for e in chain):
        return UnavailableError(
            f"The Hub cannot be reached, or the connection dropped, and '{source}' is neither a "
            "folder nor cached. Check the name and the network, and run the command again."
        )
    if isinstance(error, OSError | ValueError):
        return UnavailableError(f"The transfer of {source} failed: {' '.join(str(error).split())}")
    return error


def _by_status(status: int, source: HubId, reason: str) -> LacunaError:
    log_in = "Log in with `hf auth login`, or set HF_TOKEN."
    if advice := {
        401: f"'{source}' is not on the Hub, or needs a valid token. {log_in}",
        403: f"Your token may not do this to {source.repo}. Ask for access, or use another token.",
        404: f"'{source}' is no folder, and not on the Hub. If it is private: {log_in}",
        409: f"{source} exists already. Choose another name.",
        412: f"{source.repo} was edited meanwhile, so nothing was written. Run the command again.",
    }.get(status):
        return LacunaError(f"{advice} (Status {status}.)")
    if 400 <= status < 500 and status not in (408, 423, 429):  # which waiting may mend
        reason = re.sub(r"Bearer \S+|hf_\w+", "[token]", " ".join(reason.split()))
        return RefusedError(f"The Hub refuses this for {source.repo}: {reason} (Status {status}.)")
    cause = "is limiting your requests. Wait" if status == 429 else "failed. Wait"
    return UnavailableError(f"The Hub {cause}, and run the command again. (Status {status}.)")
