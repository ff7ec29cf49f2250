"""Finds teamai-cli, whose command is also `teamai`, and hands a call to it."""

import os
import sys

_TRIED = "TEAMAI_IMPROVE_HANDED_TO"


def commands_on_path() -> list[str]:
    paths = (os.path.join(folder, "teamai") for folder in os.get_exec_path() if os.path.isabs(folder))
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)]


def is_ours(command: str) -> bool:
    try:
        with open(command, "rb") as script:
            return b"teamai_improve" in script.read(2048)
    except OSError:
        return False


def find_peer() -> str | None:
    return next((command for command in commands_on_path() if not is_ours(command) and command not in _tried()), None)


def path_problem() -> str:
    """Why an agent that runs `teamai` would not reach us, and how to mend it. Empty if it would."""
    commands = commands_on_path()
    if commands and is_ours(commands[0]):
        return ""
    found = f"`teamai` on PATH is {commands[0]}" if commands else "`teamai` is not on PATH"
    folder = os.path.dirname(os.path.abspath(sys.argv[0]))
    return f'Agents are not reaching Improve: {found}. Add to your shell profile: export PATH="{folder}:$PATH"'


def hand_over(arguments: list[str]) -> None:
    """Becomes teamai-cli, so that output, signals and exit status are its own. Returns only if there is none."""
    if peer := find_peer():
        import signal

        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        sys.stderr.flush()
        os.execve(
            peer, [peer, *arguments], {**os.environ, _TRIED: os.pathsep.join([str(os.getpid()), *_tried(), peer])}
        )


def _tried() -> list[str]:
    # A version manager's shim can lead straight back to us, in the same process.
    process, *commands = os.environ.get(_TRIED, "").split(os.pathsep)
    return commands if process == str(os.getpid()) else []
