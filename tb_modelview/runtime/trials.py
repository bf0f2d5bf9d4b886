"""The child's `confirm` task: really loading and calling a model, or really converting it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tb_modelview.errors import Refused
from tb_modelview.formats.values import Array, tensor_proto
from tb_modelview.model.meta_graph import MetaGraph
from tb_modelview.model.refs import parse_tensor
from tb_modelview.model.signatures import Signature, dense_parts, tensor_names
from tb_modelview.runtime import c_api
from tb_modelview.runtime.bounds import require_small_constants
from tb_modelview.runtime.exchange import Job, Outcome, dtype_of, load_arrays, report, step_now


def confirm(meta: MetaGraph, job: Job) -> Outcome:
    family = job.options["family"]
    require_small_constants(meta, job)
    if family == "serving":
        library = c_api.Library()
        _require_release(job, library.version)
        runtime = f"the C++ loader of TensorFlow {library.version}"
        return _tried(runtime, lambda: _serve(library, meta, job))
    if family == "opencv":
        from tb_modelview.runtime.opencv import Trial

        trial = Trial(meta, job)
        return trial.compared(_tried(trial.runtime, trial.run))
    import tensorflow as tf

    from tb_modelview.runtime import converting

    if family == "tf":
        _require_release(job, tf.__version__)
        return _tried(f"TensorFlow {tf.__version__} in Python", lambda: _call_in_python(meta, job))
    name, convert = converting.CONVERTERS[family]
    plain = _tried(name(), lambda: convert(meta, job, False))
    if plain.failure is None:
        return plain
    extended = _tried(name(), lambda: convert(meta, job, True))
    if extended.failure is None:
        return Outcome(runtime=plain.runtime, step=plain.step, failure=None, fallback=plain.failure)
    return extended


def _require_release(job: Job, version: str) -> None:
    wanted = job.options["release"]
    if version.split(".")[:2] != wanted.split("."):
        raise Refused(
            f"TensorFlow {version} is installed, which cannot speak for {wanted}. Check against "
            f"that release, or install this one: `pip install 'tensorflow=={wanted}.*'`."
        )


def _tried(runtime: str, work: Callable[[], object]) -> Outcome:
    report(f"starting {runtime}")
    try:
        work()
    except Exception as error:  # whatever a model makes a runtime raise
        text = str(getattr(error, "message", None) or error) or type(error).__name__
        return Outcome(runtime=runtime, step=step_now(), failure=text[:100_000])
    return Outcome(runtime=runtime, step=step_now(), failure=None)


def _calls(meta: MetaGraph, job: Job) -> Iterator[tuple[Signature, dict[str, Array]]]:
    for index, (key, step) in enumerate(job.options["calls"]):
        report(step)
        yield meta.signature(key), load_arrays(Path(f"inputs{index}"))


def _serve(library: c_api.Library, meta: MetaGraph, job: Job) -> None:
    report("loading the model")
    library.switch_off_xla()
    session = c_api.Session(library, str(Path(job.model_file).parent), job.options["tags"])
    for signature, inputs in _calls(meta, job):
        specs = dense_parts(signature.inputs)
        feeds = [
            (
                specs[key].name or "",
                tensor_proto(array, specs[key].dtype or dtype_of(array)).SerializeToString(),
            )
            for key, array in inputs.items()
        ]
        session.run(feeds, list(tensor_names(signature.outputs)))


def _call_in_python(meta: MetaGraph, job: Job) -> None:
    import tensorflow as tf

    from tb_modelview.runtime.session import load

    report("loading the model")
    if meta.model.folder is None:
        loaded = load(meta, job)
        for signature, inputs in _calls(meta, job):
            specs, ends = dense_parts(signature.inputs), dense_parts(signature.outputs)
            feeds = {parse_tensor(specs[key].name or ""): array for key, array in inputs.items()}
            loaded.run({key: parse_tensor(end.name or "") for key, end in ends.items()}, feeds)
        return
    model = tf.saved_model.load(str(Path(job.model_file).parent), tags=list(meta.tags))
    for signature, inputs in _calls(meta, job):
        function = model.signatures[signature.key]
        if any(spec.composite for spec in signature.inputs.values()):
            function(**_composed(function, signature, inputs))
        else:
            function(**{key: tf.constant(array) for key, array in inputs.items()})


def _composed(function: Any, signature: Signature, inputs: dict[str, Array]) -> dict[str, Any]:
    """Python's loader names the parts of a TF1 sparse input after their placeholders."""
    import tensorflow as tf

    specs = dense_parts(signature.inputs)
    by_tensor = {specs[key].name: tf.constant(array) for key, array in inputs.items()}
    tensors = [by_tensor[tensor.name] for tensor in function.inputs[: len(inputs)]]
    return dict(zip(function._arg_keywords, tensors, strict=True))
