"""`teamai improve`, `improve run`, `improve use` and `improve ui`."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from teamai_improve.cli import display
from teamai_improve.cli.extras import require_extra
from teamai_improve.inputs.team import team_scope
from teamai_improve.release.runs import Run, read_run, run_folder
from teamai_recall.config.inputs import Inputs
from teamai_recall.config.settings import load_settings
from teamai_recall.config.setup import load_setup
from teamai_recall.errors import TeamAIError
from teamai_recall.index.store import index_folder
from teamai_recall.knowledge.scope import Scope

EXIT_NOT_PASSED = 3


def run_improve(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments, argparse.Namespace(repo=None, json=False))
    try:
        command: Callable[[Scope, argparse.Namespace], int] = options.command
        return command(team_scope(options.repo), options)
    except (TeamAIError, OSError) as error:
        if options.json:
            print(json.dumps({"error": str(error)}, ensure_ascii=False))
        raise


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise TeamAIError(f"{message}\n{self.format_usage().strip()}")


def _parser() -> argparse.ArgumentParser:
    common = _Parser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument("--repo", metavar="DIR", help="the team repo (default: the one here, or teamai-cli's)")
    common.add_argument("--json", action="store_true", help="print one JSON object")
    parser = _Parser(
        prog="teamai improve",
        parents=[common],
        description="With no command, shows the configuration, health, recent runs and what to do next.",
    )
    parser.add_argument("--run", metavar="RUN_ID", help="show one run")
    parser.add_argument("--check", action="store_true", help="validate settings, recipes, golden cases and registry")
    parser.set_defaults(command=_show)
    commands = parser.add_subparsers(metavar="COMMAND")

    def add(name: str, command: Callable[[Scope, argparse.Namespace], int], about: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, parents=[common], help=about, description=about)
        added.set_defaults(command=command)
        return added

    run = add(
        "run", _run, "train, judge and register a model; exits 0 on pass, 3 on fail or inconclusive, 1 on an error"
    )
    run.add_argument(
        "recipe", nargs="?", metavar="RECIPE", help="a name or a path (default: the team's, or recall-default)"
    )
    run.add_argument("--samples", metavar="FILE", help="labelled pairs to train on, in the golden format")
    use = add("use", _use, "choose the version that serves; `previous` also revokes the one that it leaves")
    use.add_argument("version", metavar="VERSION|previous|off")
    use.add_argument("--local", action="store_true", help="for this member only; `use team --local` undoes it")
    add("ui", _ui, "open the Dagster UI on this machine").add_argument("--port", type=int, default=3000)
    return parser


def _show(scope: Scope, options: argparse.Namespace) -> int:
    if options.check:
        from teamai_improve.release.check import find_problems

        problems = find_problems(scope)
        _print(options, {"ok": not problems, "problems": problems}, display.show_problems)
        return int(bool(problems))
    if options.run:
        _print(options, _described(read_run(run_folder(scope.state, options.run))), display.show_run)
        return 0
    from teamai_improve.release.status import status_of

    _print(options, status_of(scope), display.show_status)
    return 0


def _run(scope: Scope, options: argparse.Namespace) -> int:
    from teamai_improve.inputs.plan import make_plan

    make_plan(scope, options.recipe, options.samples)  # A bad file is reported before the slow imports.
    require_extra("pipeline", "dagster", "torch")
    from teamai_improve.pipeline.launch import execute

    run = execute(scope, options.recipe, options.samples and os.path.abspath(options.samples))
    if run.status == "interrupted":
        raise KeyboardInterrupt
    if run.error:
        print(f"error: {run.error}", file=sys.stderr)
    if options.json or not run.error:
        _print(options, _described(run), display.show_run)
    return 1 if run.error else 0 if run.verdict == "pass" else EXIT_NOT_PASSED


def _use(scope: Scope, options: argparse.Namespace) -> int:
    from teamai_improve.release.registry import move_pointer, pin_for_member
    from teamai_recall.providers.local import LocalProvider

    settings, before = load_settings(scope, Inputs()).settings, load_setup(scope.repo).model
    if options.local:
        chosen = pin_for_member(scope, settings, options.version)
    else:
        chosen = move_pointer(scope.repo, settings, options.version)
    setup = load_setup(scope.repo)
    if setup.model != before:
        if before and before.provider == "local":
            LocalProvider(before, index_folder(scope)).stop()
        if setup.model and setup.model.provider == "local":
            LocalProvider(setup.model, index_folder(scope)).start()
    serving = setup.model.version if setup.model else None
    if not setup.enabled:
        print(
            f"warning: nothing serves until improve.recall.enabled is true in {scope.repo}/teamai.yaml", file=sys.stderr
        )
    elif setup.problem or (chosen != "team" and (serving or "off") != chosen):
        print(f"warning: {setup.problem or f'a pin keeps this member on {serving}'}", file=sys.stderr)
    _print(options, {"version": chosen, "serving": serving, "local": options.local}, display.show_choice)
    return 0


def _ui(scope: Scope, options: argparse.Namespace) -> int:
    require_extra("pipeline", "dagster_webserver")
    from teamai_improve.pipeline.launch import serve_ui

    serve_ui(scope.repo, options.port)


def _described(run: Run) -> dict[str, Any]:
    evaluation = run.stages["evaluation_report"].figures if "evaluation_report" in run.stages else {}
    return run.model_dump(exclude={"process"}) | {
        "seconds": round(sum(stage.seconds for stage in run.stages.values())),
        "peakMemoryMb": max((stage.peak_memory_mb for stage in run.stages.values()), default=0),
        "reasons": evaluation.get("reasons", []),
        "metrics": evaluation.get("metrics", {}),
    }


def _print(options: argparse.Namespace, result: dict[str, Any], show: Callable[[dict[str, Any]], None]) -> None:
    if options.json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        show(result)
