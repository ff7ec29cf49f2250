"""The models that a search can ask for help, behind one protocol."""

from teamai_recall.protocol import Model, ModelProvider


def open_provider(model: Model, index_folder: str) -> ModelProvider:
    # A search pays only for the imports of the provider that it uses.
    if model.provider == "local":
        from teamai_recall.providers.local import LocalProvider

        return LocalProvider(model, index_folder)
    if model.provider == "download":
        from teamai_recall.providers.download import DownloadingProvider

        return DownloadingProvider(model)
    from teamai_recall.providers.openai_compatible import OpenAICompatibleProvider

    return OpenAICompatibleProvider(model)
