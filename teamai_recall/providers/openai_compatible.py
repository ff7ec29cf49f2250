"""Gate, rewrite and rerank by a chat server such as llama.cpp, vLLM or Ollama."""

import math
import time
from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from teamai_recall.errors import ProviderError
from teamai_recall.providers import prompts
from teamai_recall.providers.http import BadRequestError, request_json
from teamai_recall.providers.protocol import RERANK_REACH, Health, Model, Reply, Request

SURE_ENOUGH_TO_SILENCE = 0.8
SURE_ENOUGH_TO_REORDER = 0.3
MAX_ANSWER_TOKENS = 200
# Thinking would use up the deadline. llama.cpp and vLLM read the first switch and Ollama the second, but older
# vLLM refuses the second, and a strict server both.
THINKING_OFF = (("chat_template_kwargs", {"enable_thinking": False}), ("reasoning_effort", "none"))

ShapeT = TypeVar("ShapeT", bound=BaseModel)


class _Token(BaseModel):
    token: str
    logprob: float


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Message(BaseModel):
    content: str


class _Choice(BaseModel):
    message: _Message
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Relevance(BaseModel):
    index: int
    relevance_score: FiniteFloat


class _Reranking(BaseModel):
    results: list[_Relevance] = Field(min_length=1)


class OpenAICompatibleProvider:
    def __init__(self, model: Model) -> None:
        self._model, self._switches = model, list(THINKING_OFF)

    def health(self) -> Health:
        try:
            request_json(
                f"{self._model.location}/models", None, time.monotonic() + min(self._model.timeout_ms / 1000, 2)
            )
        except ProviderError as error:
            return Health(False, str(error))
        return Health(True, f"{self._model.location} answers")

    def infer(self, request: Request, deadline: float) -> Reply:
        if request.task == "gate":
            return self._gate(request, deadline)
        if request.task == "rewrite":
            return Reply(queries=_answer(prompts.RewriteAnswer, self._chat(request, deadline)).queries)
        if self._model.reranker:
            return _scores(request, self._order_by_reranker(request, deadline, *self._model.reranker))
        answer = _answer(prompts.RerankAnswer, self._chat(request, deadline))
        reply = _scores(request, [number - 1 for number in answer.ranking])
        if answer.confidence < SURE_ENOUGH_TO_REORDER:
            raise ProviderError("low_confidence", f"the model's confidence in its order was {answer.confidence:g}")
        return reply

    def _gate(self, request: Request, deadline: float) -> Reply:
        choice = self._chat(request, deadline)
        answer = _answer(prompts.GateAnswer, choice)
        tokens = (choice.logprobs.content or []) if choice.logprobs else []
        # A model's word for its confidence is cheap; where the server gives the real probability, both must hold.
        confidence = min(answer.confidence, _probability_of(answer.decision, tokens))
        return Reply(answer.decision if confidence >= SURE_ENOUGH_TO_SILENCE else "recall")

    def _chat(self, request: Request, deadline: float) -> _Choice:
        body = prompts.chat_request(request) | {
            "model": self._model.version,
            "temperature": 0,
            "max_tokens": MAX_ANSWER_TOKENS,
            "logprobs": request.task == "gate",
        }
        url = f"{self._model.location}/chat/completions"
        while True:
            try:
                return _shaped(_Completion, request_json(url, body | dict(self._switches), deadline)).choices[0]
            except BadRequestError:
                if not self._switches:
                    raise
                self._switches.pop()

    def _order_by_reranker(self, request: Request, deadline: float, endpoint: str, name: str) -> list[int]:
        body = {
            "model": name,
            "query": prompts.shown(request.query, prompts.MAX_QUERY_CHARS),
            "documents": [prompts.shown(item.text, prompts.MAX_PASSAGE_CHARS) for item in request.evidence],
        }
        results = _shaped(_Reranking, request_json(f"{endpoint}/rerank", body, deadline)).results
        return [result.index for result in sorted(results, key=lambda result: -result.relevance_score)]


def _shaped(shape: type[ShapeT], reply: Any) -> ShapeT:
    try:
        return shape.model_validate_json(reply) if isinstance(reply, str) else shape.model_validate(reply)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the reply"
        raise ProviderError("invalid_reply", f"{where}: {problem['msg']}") from None


def _answer(shape: type[ShapeT], choice: _Choice) -> ShapeT:
    """Takes the object out of any fence or chatter around it."""
    text = choice.message.content.rpartition("</think>")[2]
    return _shaped(shape, text[max(text.find("{"), 0) : text.rfind("}") + 1])


def _probability_of(word: str, tokens: Sequence[_Token]) -> float:
    start, read = "".join(token.token for token in tokens).find(word), 0
    for token in tokens:
        read += len(token.token)
        if 0 <= start < read:
            return math.exp(min(token.logprob, 0))
    return 1.0


def _scores(request: Request, order: list[int]) -> Reply:
    """Documents that the model left out come last, in the order that they had."""
    count = len(request.evidence)
    if not all(0 <= position < count for position in order):
        raise ProviderError("unknown_id", "the model named a document that it was not given")
    whole = dict.fromkeys([*order, *range(count)])
    return Reply(scores={request.evidence[at].key: RERANK_REACH / rank for rank, at in enumerate(whole, 1)})
