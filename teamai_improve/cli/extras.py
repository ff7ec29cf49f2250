"""Names the extra to install when a command needs more than the base install."""

from importlib.util import find_spec

from teamai_recall.errors import TeamAIError


def require_extra(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise TeamAIError(f"this needs the {extra} extra; in a clone of teamai-improve, run: pip install '.[{extra}]'")
