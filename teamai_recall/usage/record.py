"""Writes down a search. Failing to do so costs a warning, never the answer."""

from teamai_recall.errors import TeamAIError
from teamai_recall.knowledge.scope import Scope, vote_id
from teamai_recall.results import Recall
from teamai_recall.usage.log import log_event
from teamai_recall.usage.session import record_quality


def record_search(scope: Scope | None, recall: Recall, dry_run: bool) -> Recall:
    if scope is None:
        return recall
    try:
        # A task that needed no knowledge is no gap in it.
        if scope.username and recall.route != "skip":
            record_quality(recall.results[0].score if recall.results else None)
        if not dry_run:
            ids, latency = [hit.id for hit in recall.results], round(sum(recall.timings.values()))
            fields = {"route": recall.route, "reason": recall.reason, "version": recall.version}
            log_event(scope.state, "recall", **fields, latencyMs=latency, ids=ids)
            own = [vote_id(hit.id) for hit in recall.results if hit.scope == scope.name]
            if scope.username and own:
                from teamai_recall.usage.votes import count_recalls

                count_recalls(scope.username, own)
    except (OSError, TeamAIError) as error:
        recall.warnings.append(f"this search was not recorded: {error}")
    return recall
