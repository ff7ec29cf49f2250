"""The two ONNX models of a bundle. Training reads text through these same classes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

Floats = NDArray[np.float32]

BATCH_TOKENS = 1024
MAX_QUERY_TOKENS = 64
MAX_CHARS_PER_TOKEN = 8


def unit(vectors: NDArray[np.generic]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.sqrt(np.maximum(np.einsum("...i,...i", floats, floats), 1e-12))[..., None]
    return floats


class Reader:
    """Text to token ids, for models with XLM-RoBERTa's special tokens."""

    def __init__(self, tokenizer: Tokenizer, max_tokens: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer, self._max_tokens = tokenizer, max_tokens
        self._start, self._end, self.padding = (int(tokenizer.token_to_id(t) or 0) for t in ("<s>", "</s>", "<pad>"))

    def texts(self, texts: Sequence[str]) -> list[list[int]]:
        return [[self._start, *ids[: self._max_tokens - 2], self._end] for ids in self._bare(texts)]

    def pairs(self, query: str, passages: Sequence[str]) -> list[list[int]]:
        asked, *read = self._bare([query, *passages])
        head = [self._start, *asked[: min(MAX_QUERY_TOKENS, self._max_tokens // 2)], self._end, self._end]
        return [[*head, *ids[: self._max_tokens - len(head) - 1], self._end] for ids in read]

    def padded(self, rows: Sequence[list[int]]) -> dict[str, NDArray[np.int64]]:
        ids = np.full((len(rows), max(map(len, rows))), self.padding, np.int64)
        mask = np.zeros_like(ids)
        for position, row in enumerate(rows):
            ids[position, : len(row)], mask[position, : len(row)] = row, 1
        return {"input_ids": ids, "attention_mask": mask}

    def _bare(self, texts: Sequence[str]) -> list[list[int]]:
        cut = [text[: self._max_tokens * MAX_CHARS_PER_TOKEN] for text in texts]
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(cut, add_special_tokens=False)]


class Encoder:
    def __init__(self, file: Path, reader: Reader, shares_machine: bool = False) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Spinning threads are a tenth faster on idle cores, and far slower beside a build.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0" if shares_machine else "1")
        options.enable_mem_pattern = False  # It would keep a buffer for each batch shape that it meets.
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self._reader = reader

    def embed(self, texts: Sequence[str], on_progress: Callable[[int], None] | None = None) -> Floats:
        return self._run(self._reader.texts(texts), on_progress)

    def score(self, query: str, passages: Sequence[str]) -> Floats:
        return self._run(self._reader.pairs(query, passages), None)

    def _run(self, rows: list[list[int]], on_progress: Callable[[int], None] | None) -> Floats:
        results: dict[int, Floats] = {}
        for batch in _batches(rows):
            outputs = self._session.run(None, self._reader.padded([rows[position] for position in batch]))[0]
            results.update(zip(batch, outputs, strict=True))
            if on_progress:
                on_progress(len(batch))
        return np.stack([results[position] for position in range(len(rows))])


def _batches(rows: list[list[int]]) -> Iterator[list[int]]:
    """Rows of like length go together, since padding costs as much as text."""
    batch: list[int] = []
    for position in sorted(range(len(rows)), key=lambda at: len(rows[at])):
        length = len(rows[position])
        if batch and ((len(batch) + 1) * length > BATCH_TOKENS or length > 1.1 * len(rows[batch[0]]) + 2):
            yield batch
            batch = []
        batch.append(position)
    yield batch
