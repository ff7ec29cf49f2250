"""The `recall-llm` kind of recipe: one small language model for gate, rewrite and rerank, on a model server."""

import teamai_improve.training  # noqa: F401  # It keeps bitsandbytes from fetching code, and so must load first.
