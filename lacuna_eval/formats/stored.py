"""Reading back a file that this package wrote."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.text import read_bytes

M = TypeVar("M", bound=BaseModel)


def read_stored(kind: type[M], path: Path, fix: str) -> M:
    newest = kind.model_fields["format_version"].default
    try:
        content = json.loads(read_bytes(path))
        if isinstance(content, dict) and content.get("format_version", 0) > newest:
            raise LacunaError(f"{path} is of a newer format than this. Upgrade lacuna-eval.")
        return kind.model_validate(content)
    except (ValueError, TypeError, RecursionError) as error:
        cause = error.errors()[0] if isinstance(error, ValidationError) else None
        detail = f"{'.'.join(map(str, cause['loc']))}: {cause['msg']}" if cause else error
        raise LacunaError(f"{path} is damaged ({detail}). {fix}") from None
