from llama import llama_server  # noqa: F401
