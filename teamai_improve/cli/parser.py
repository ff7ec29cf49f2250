"""An argument parser whose complaints are ordinary errors: one message, and exit status 1."""

import argparse
from typing import NoReturn

from teamai_recall.errors import TeamAIError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TeamAIError(f"{message}\n{self.format_usage().strip()}")
