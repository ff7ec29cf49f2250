#!/bin/sh
# Installs the locked dependencies and this project into .venv.
set -eu
[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
pip=".venv/bin/python -m pip install --quiet --disable-pip-version-check"
uv_pip=".venv/bin/uv pip install --quiet --python .venv/bin/python --compile-bytecode"
$pip uv==0.14.0

torch=$(grep -o '^torch==[0-9.]*' requirements.lock)
if [ "$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then
    # The default Linux build brings gigabytes of CUDA. Ask pip's own sources for the CPU build, then PyTorch's.
    $pip --no-deps "$torch+cpu" 2>/dev/null || $uv_pip --no-deps --torch-backend cpu "$torch" ||
        echo "No CPU build of torch could be had; installing the default build." >&2
fi
$uv_pip --requirement requirements.lock --editable .
# Where PYTHONDONTWRITEBYTECODE is set, each search would compile its modules again, and take a third longer.
.venv/bin/python -m compileall -q teamai_recall teamai_improve
