"""How a stage's figures and tables are shown in the Dagster UI."""

import base64
from typing import Any

import dagster as dg

from teamai_improve.evaluation.page import loss_chart
from teamai_improve.pipeline.work import Outcome


def metadata_of(outcome: Outcome) -> dict[str, Any]:
    tables = {title: _as_table(rows) for title, rows in (outcome.tables or {}).items()}
    if len(losses := outcome.figures.get("losses", ())) > 1:
        picture = base64.b64encode(loss_chart(losses).encode()).decode()
        tables["lossCurve"] = dg.MetadataValue.md(f"![Training loss](data:image/svg+xml;base64,{picture})")
    return tables | as_metadata(outcome.figures)


def as_metadata(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: dg.MetadataValue.json(v) if isinstance(v, dict | list) else v for name, v in figures.items()}


def _as_table(rows: list[list[str]]) -> dg.MetadataValue[Any]:
    """Not Markdown, in which a note's words could become a link or an image."""
    header, *body = rows
    schema = dg.TableSchema([dg.TableColumn(name) for name in header])
    return dg.MetadataValue.table([dg.TableRecord(dict(zip(header, row, strict=True))) for row in body], schema)
