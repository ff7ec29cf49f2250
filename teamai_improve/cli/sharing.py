"""`teamai improve signals`."""

import argparse
import json
from typing import Any

from teamai_improve.cli import display
from teamai_improve.inputs.team import team_scope
from teamai_recall.background import Chore
from teamai_recall.config.settings import load_settings
from teamai_recall.errors import StoreError
from teamai_recall.files.inputs import Inputs
from teamai_recall.signals.outbox import Outbox


def signals(options: argparse.Namespace) -> int:
    scope = team_scope(options.repo)
    outbox, done = Outbox(scope, load_settings(scope, Inputs())), dict[str, Any]()
    if options.action == "send":
        done["sentDays"] = outbox.send()
        Chore(scope.state, "send").forget()
    elif options.action == "withdraw":
        try:
            done["withdrawnDays"] = outbox.withdraw()
        except (StoreError, OSError) as error:
            raise StoreError(
                f"sharing is off, but what was sent is still there; withdraw again later. {error}"
            ) from None
    elif options.action:
        outbox.set_sharing(options.action == "on")
    effective = load_settings(scope, Inputs())
    unsent = {day: json.loads(record) for day, record in Outbox(scope, effective).unsent().items()}
    state = {"sharing": effective.settings.signals, "teamAsks": effective.team_signals, "to": outbox.destination}
    display.emit(options, state | done | {"unsent": unsent}, display.show_signals)
    return 0
