"""Showing models in the standard Graphs tab, by wrapping the data provider that plugins share."""

import json
from typing import Any

from tensorboard import errors
from tensorboard.data import provider

from tb_modelview.errors import ModelViewError
from tb_modelview.operations.listing import ModelSummary
from tb_modelview.server.cache import ModelCache
from tb_modelview.server.catalog import Catalog

_RUN_PLUGIN, _RUN_TAG, _TAGGED_PLUGIN = "graphs", "__run_graph__", "graph_run_metadata_graph"
_KEY_PREFIX = "modelview:"
_WRAPPED = ("list_plugins", "list_blob_sequences", "read_blob_sequences", "read_blob")
_FIRST_LISTING_SECONDS = 3.0  # the tab asks for its list once, when the page loads


def _graph_tags(summary: ModelSummary) -> dict[str, tuple[int, str | None]]:
    from tb_modelview.operations.to_events import graph_tags

    return {
        tag: (index, key)
        for index, meta in enumerate(summary.meta_graphs if summary.kind != "graph_def" else ())
        for tag, key in graph_tags(meta.label, meta.signatures).items()
    }


class GraphsBridge:
    """Raises if the provider does not have the methods, or does not let them be replaced."""

    def __init__(self, data_provider: Any, catalog: Catalog, cache: ModelCache) -> None:
        self._catalog = catalog
        self._cache = cache
        self._real = {name: getattr(data_provider, name) for name in _WRAPPED}
        provider.BlobSequenceDatum(step=0, wall_time=0, values=(provider.BlobReference(""),))
        self._series()  # these two fail now, and not in a request, if the classes have changed
        for name in _WRAPPED:
            setattr(data_provider, name, getattr(self, name))

    @staticmethod
    def _series() -> Any:
        return provider.BlobSequenceTimeSeries(
            max_step=0,
            max_wall_time=0,
            max_length=1,
            plugin_content=b"1",
            description="",
            display_name="",
        )

    def _models(self, wait: float) -> list[ModelSummary]:
        """The Graphs tab has those of event files already, and draws only TensorFlow's."""
        readable = (s for s in self._catalog.summaries(wait) if not s.error)
        return [s for s in readable if s.kind != "event_file" and "events" not in s.unanswered]

    def _merged(self, real: Any, options: dict[str, Any], make: Any) -> Any:
        """A real run's graph wins over a model's of the same name."""
        plugin, wanted = options.get("plugin_name"), options.get("run_tag_filter")
        if plugin not in (_RUN_PLUGIN, _TAGGED_PLUGIN):
            return real
        runs, tags = (wanted.runs, wanted.tags) if wanted else (None, None)
        merged = {run: dict(series) for run, series in real.items()}
        for model in self._models(_FIRST_LISTING_SECONDS):
            if runs is None or model.path in runs:
                for tag in [_RUN_TAG] if plugin == _RUN_PLUGIN else _graph_tags(model):
                    if tags is None or tag in tags:
                        merged.setdefault(model.path, {}).setdefault(tag, make(model.path, tag))
        return merged

    def list_plugins(self, *args: Any, **options: Any) -> Any:
        real = self._real["list_plugins"](*args, **options)
        has_models = not self._catalog.complete or self._models(0)
        return [*(real or ()), _RUN_PLUGIN] if has_models else real

    def list_blob_sequences(self, *args: Any, **options: Any) -> Any:
        real = self._real["list_blob_sequences"](*args, **options)
        return self._merged(real, options, lambda path, tag: self._series())

    def read_blob_sequences(self, *args: Any, **options: Any) -> Any:
        def datum(path: str, tag: str) -> list[Any]:
            reference = provider.BlobReference(_KEY_PREFIX + json.dumps([path, tag]))
            return [provider.BlobSequenceDatum(step=0, wall_time=0, values=(reference,))]

        return self._merged(self._real["read_blob_sequences"](*args, **options), options, datum)

    def read_blob(self, *args: Any, **options: Any) -> Any:
        key = options.get("blob_key", "")
        if not key.startswith(_KEY_PREFIX):
            return self._real["read_blob"](*args, **options)
        path, tag = json.loads(key.removeprefix(_KEY_PREFIX))
        try:
            return self._graph(path, tag)
        except (ModelViewError, KeyError) as error:
            raise errors.NotFoundError(f"{error} The Models tab may still show it.") from error

    def _graph(self, path: str, tag: str) -> bytes:
        from tb_modelview.operations.to_events import default_graph, tagged_graph

        entry = self._catalog.entry(path)
        with self._cache.holding(entry) as (model,):
            if tag == _RUN_TAG:
                return bytes(default_graph(model.select()).SerializeToString())
            index, key = _graph_tags(entry.summary)[tag]
            return tagged_graph(model.select(index=index), key)
