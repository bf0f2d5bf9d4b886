"""Routes that answer a question about the logdir or one model. docs/routes.md lists them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from tb_modelview.analysis.structure.paging import Query, matcher, select
from tb_modelview.errors import Refused
from tb_modelview.formats.kinds import KIND_NAMES
from tb_modelview.operations.listing import ModelSummary
from tb_modelview.results import dumps
from tb_modelview.server.call import Call, download

_PAGE = 100
_LONGEST_WAIT_MS = 5000


@dataclass(frozen=True, kw_only=True)
class ModelList:
    complete: bool
    revision: int
    roots: tuple[str, ...]
    notices: tuple[str, ...]
    models: tuple[ModelSummary, ...] | None  # None if the caller has this revision
    links: dict[str, str]  # to the path that each stands for


@dataclass(frozen=True)
class Matches:
    """What a search finds in a table that the tab holds whole."""

    keys: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SearchedText:
    text: str
    matches: tuple[int, ...] | None  # lines, from 0; None if nothing was searched for


def models(call: Call) -> ModelList:
    catalog = call.services.catalog
    # A small logdir is then complete at the first request, and so is a lone model that is slow.
    if not catalog.entries(wait=0.15):
        catalog.entries(wait=0.35)
    if not catalog.complete:
        catalog.entries(wait=min(call.number("wait_ms") or 0, _LONGEST_WAIT_MS) / 1000)
    complete, revision = catalog.complete, catalog.revision
    notices = tuple(filter(None, [catalog.problem, *call.services.notices]))
    found = None if call.number("revision") == revision else catalog.summaries()
    return ModelList(
        complete=complete,
        revision=revision,
        roots=tuple(catalog.roots),
        notices=notices,
        models=found,
        links=catalog.links,
    )


def timeline(call: Call) -> Any:
    return call.services.repository.timeline(
        call.text("group") or ".", call.number("offset"), call.number("limit")
    )


def _matches(call: Call, fields_by_key: dict[str, list[str]]) -> Matches:
    """A line for each field, so that `^` and `$` find the ends of any."""
    matches = matcher(call.text("search") or "")
    return Matches(tuple(key for key, parts in fields_by_key.items() if matches("\n".join(parts))))


def model_search(call: Call) -> Matches:
    def fields(model: ModelSummary) -> list[str]:
        signatures = (key for meta in model.meta_graphs for key in meta.signatures)
        return [model.path, model.kind, KIND_NAMES.get(model.kind, ""), *signatures]

    return _matches(call, {m.path: fields(m) for m in call.services.catalog.summaries()})


def weight_search(call: Call) -> Matches:
    return _matches(call, {t.key: [t.name, t.key] for t in call.model().weights().tensors})


def text(call: Call) -> SearchedText:
    source = call.model().text(call.text("node"), function=call.text("function"))
    search = (call.text("search") or "").strip()
    if not search:
        return SearchedText(text=source, matches=None)
    matches, lines = matcher(search), enumerate(source.split("\n"))
    # Without the indent, so that `^` finds the start of a field.
    return SearchedText(
        text=source, matches=tuple(index for index, line in lines if matches(line.lstrip()))
    )


def _table(
    call: Call, name: str, fetch: Callable[..., Any], rows_of: Callable[[Any], Iterable[Any]]
) -> Any:
    """A page of a table or, with `format`, all of it as a file."""
    from tb_modelview.spreadsheet import to_csv

    query = {"search": call.text("search") or "", "sort": call.text("sort")}
    if call.text("format") == "csv":
        return download(
            f"{name}.csv",
            [to_csv(rows_of(fetch(**query))).encode(errors="replace")],
            "text/csv; charset=utf-8",
        )
    if call.text("format") == "json":
        return download(f"{name}.json", [dumps(fetch(**query)).encode()], "application/json")
    return fetch(**query, offset=call.number("offset") or 0, limit=call.number("limit") or _PAGE)


def ops(call: Call) -> Any:
    counts = call.model().ops(call.text("signature"))

    def fetch(search: str, sort: str | None, **_page: int) -> Any:
        """Never in pages, since there are few ops."""
        every, inner = counts.together, counts.stablehlo_op_counts
        columns: dict[str, Callable[[str], Any]] = {"op": str, "count": every.get}
        _, kept = select(list(every), Query(search=search, sort=sort), str, columns)
        found = {op: every[op] for op in kept if op in counts.op_counts}
        return replace(
            counts,
            op_counts=found,
            custom_ops=tuple(op for op in counts.custom_ops if op in found),
            stablehlo_op_counts=inner and {op: inner[op] for op in kept if op in inner},
        )

    def rows(found: Any) -> Iterable[dict[str, Any]]:
        return ({"op": op, "count": count} for op, count in found.together.items())

    return _table(call, "ops", fetch, rows)


def nodes(call: Call) -> Any:
    def fetch(**query: Any) -> Any:
        return call.model().nodes(
            call.text("signature"), op=call.text("op"), sources=call.flag("sources"), **query
        )

    return _table(call, "nodes", fetch, lambda table: table.nodes)


def tensors(call: Call) -> Any:
    def fetch(**query: Any) -> Any:
        return call.model().tensors(call.text("signature"), input_shapes=call.shapes(), **query)

    return _table(call, "tensors", fetch, lambda table: table.tensors)


def op_list(call: Call) -> Any:
    if suffix := call.text("format"):
        is_text = suffix != "pb"
        return download(
            "ops.pbtxt" if is_text else "ops.pb", [call.model().op_list_bytes(text=is_text)]
        )
    return call.model().op_list()


def tensor(call: Call) -> Any:
    from tb_modelview.analysis.naming.tensors import weight_key
    from tb_modelview.analysis.weights.listing import close_up
    from tb_modelview.analysis.weights.store import model_weights
    from tb_modelview.analysis.weights.tensor_values import npy_pieces, parse_index

    store, name = model_weights(call.meta()), weight_key(call.meta(), call.text("tensor") or "")
    if call.text("format") == "npy":
        return download(
            f"{store.find(name).name}.npy", npy_pieces(store.values(name, call.flag("dequantize")))
        )
    index = parse_index(call.text("index") or "")
    return close_up(
        store, name, index, call.number("limit") or 64, call.flag("stats"), call.flag("dequantize")
    )


def cost(call: Call) -> Any:
    found = call.model().cost(call.text("signature"), input_shapes=call.shapes())
    most = call.number("limit")
    if most is None:
        return found
    costliest = tuple(sorted(found.by_node, key=lambda row: -row.flops)[:most])
    return replace(found, by_node=costliest, layers=found.layers[:most])


def cost_page(call: Call) -> Any:
    from tb_modelview.analysis.cost.pages import cost_page

    found = call.model().cost(call.text("signature"), input_shapes=call.shapes())
    query = Query(
        sort=call.text("sort"),
        offset=call.number("offset") or 0,
        limit=call.number("limit") or _PAGE,
    )
    return cost_page(found, call.text("by") or "layer", query)


def summary(call: Call) -> Any:
    return call.model().summary(
        call.text("signature"), depth=call.number("depth"), input_shapes=call.shapes()
    )


def check(call: Call) -> Any:
    from tb_modelview.operations.checking import advised_check

    target = call.text("target") or "tf:latest"
    if target.startswith("oplist"):
        raise Refused("An op list is a file outside the logdir. Use `tb-modelview check`.")
    return advised_check(call.meta(), target, call.text("device"), checksums=not call.flag("quick"))


def targets(call: Call) -> Any:
    from tb_modelview.analysis.targets.check import default_targets
    from tb_modelview.model.releases import releases

    return {"defaults": default_targets(), "releases": [release.name for release in releases()]}


def diff(call: Call) -> Any:
    from tb_modelview.analysis.diff.models import diff

    return diff(call.meta("base"), call.meta())


def diff_layers(call: Call) -> Any:
    from tb_modelview.analysis.diff.side_by_side import side_by_side

    return side_by_side(call.meta("base"), call.meta(), call.text("signature"))


def convert(call: Call) -> Any:
    from tb_modelview.operations.convert import converted_download
    from tb_modelview.operations.converted import ConvertOptions

    switches = (
        "elide_weights",
        "drop_unknown_fields",
        "strip_default_attrs",
        "clear_devices",
        "refresh_op_list",
    )
    options: dict[str, Any] = {name: call.flag(name) for name in switches}
    options.update(to=call.text("to"), for_target=call.text("for"), index=call.number("meta_graph"))
    made = converted_download(call.stored(), ConvertOptions(**options), call.text("format") or "pb")
    return made if call.flag("dry_run") else download(made.name, made.content)


def report(call: Call) -> Any:
    from tb_modelview.operations.report.contents import Topic, contents
    from tb_modelview.operations.report.page import page
    from tb_modelview.operations.writing import silent

    base = call.meta("base") if call.text("base") else None
    topic = Topic(model=call.stored(), meta=call.meta(), base=base)
    name = f"{(call.text('model') or '.').strip('.') or 'model'}.html"
    return download(name, [page(contents(topic, silent)).encode()])


ROUTES: dict[str, Callable[[Call], Any]] = {
    "models": models,
    "timeline": timeline,
    "model_search": model_search,
    "op_search": lambda call: call.services.repository.search(call.text("op") or ""),
    "inspect": lambda call: call.model().inspect(),
    "signatures": lambda call: call.model().signatures(call.text("signature")),
    "ops": ops,
    "nodes": nodes,
    "tensors": tensors,
    "text": text,
    "op_list": op_list,
    "collections": lambda call: {"collections": call.model().collections()},
    "weights": lambda call: call.model().weights(
        stats=call.flag("stats"), dequantize=call.flag("dequantize")
    ),
    "weight_search": weight_search,
    "tensor": tensor,
    "summary": summary,
    "cost": cost,
    "cost_page": cost_page,
    "check": check,
    "targets": targets,
    "audit": lambda call: call.model().audit(),
    "request": lambda call: (
        call.model().request(call.text("signature"), input_shapes=call.shapes()).body
    ),
    "diff": diff,
    "diff_layers": diff_layers,
    "convert": convert,
    "report": report,
}
