"""The `improve` commands' results, for people."""

from typing import Any

from teamai_improve.evaluation.report import comparison_rows
from teamai_recall.output.text import inert


def show_status(status: dict[str, Any]) -> None:
    health, recent, evaluation = status["health"], status["recent"], status["evaluation"]
    serving = status["version"] or "no model"
    print(f"Repo:    {status['repo']}")
    print(f"Serving: {serving}{' (unevaluated)' if evaluation == 'unevaluated' else ''}")
    print(f"Health:  {'ok' if health['ok'] else 'NOT OK'}; {health['detail']}")
    if fault := health.get("lastFault"):
        breaker = "; the breaker is open" if health["breakerOpen"] else ""
        print(f"Last fault: {fault['reason']} ({inert(fault['detail'])}){breaker}")
    if recent["searches"]:
        counts = ", ".join(f"{name} {n}" for name, n in (recent["routes"] | recent["fallbackReasons"]).items())
        print(f"Recent:  {recent['searches']} searches, median {recent['medianMs']:g} ms; {counts}")
    settings = [[key, _plain(item["value"]), item["from"]] for key, item in status["configuration"].items()]
    _table([["Setting", "Value", "From"], *settings])
    if isinstance(evaluation, dict):
        _table(comparison_rows(evaluation["metrics"]))
    _table([["Version", "Status", "Verdict"], *([*version.values()] for version in status["versions"][:5])])
    columns = {"runId": "Run", "startedAt": "Started", "status": "Status", "version": "Version"}
    _table([list(columns.values()), *([_plain(run[key]) for key in columns] for run in status["runs"])])
    if status["next"]:
        print("\nNext:", *status["next"], sep="\n- ")


def show_run(run: dict[str, Any]) -> None:
    print(
        f"Run {run['runId']} of {run['recipe']}: {run['status']}, {run['seconds']} s, peak {run['peakMemoryMb']:,} MB"
    )
    if run["error"]:
        print(f"Error: {run['error']}")
    if bundle := run["stages"].get("model_bundle"):
        print(f"Bundle: {bundle['figures']['sizeMb']} MB; adapter {bundle['figures']['adapter']}")
    _table(comparison_rows(run["metrics"]))
    if run["verdict"]:
        print(f"\n{run['version']}: {run['verdict']}", *run["reasons"], sep="\n- ")
        print(f"Report: {run['stages']['evaluation_report']['figures']['report']}")
        command = "teamai improve use" if run["verdict"] == "pass" else "teamai recall --try"
        print(f"Next: {command} {run['version']}{'' if run['verdict'] == 'pass' else ' WORDS...'}")


def show_choice(choice: dict[str, Any]) -> None:
    if choice["local"]:
        print(f"This member now uses: {choice['version']}")
    else:
        print(f"The team's pointer is now {choice['version']}. Commit improve/registry/ to release it.")


def show_problems(result: dict[str, Any]) -> None:
    print(*result["problems"] or ["Settings, recipes, golden cases and registry are sound."], sep="\n")


def _plain(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _table(rows: list[list[str]]) -> None:
    columns = [column for column in zip(*rows, strict=True) if set(column[1:]) - {"-"}]
    if columns:
        print()
        for row in zip(*([cell.ljust(max(map(len, column))) for cell in column] for column in columns), strict=True):
            print(inert("  ".join(row)).rstrip())
