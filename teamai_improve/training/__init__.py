"""Learns from the dataset and exports a bundle."""

import logging
import sys

# On some processors, importing bitsandbytes has `kernels` fetch compiled code from a hub. We run no remote code.
sys.modules.setdefault("kernels", None)  # type: ignore[arg-type]
logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
