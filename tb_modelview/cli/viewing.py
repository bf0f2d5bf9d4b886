"""Commands that show what a model is."""

from __future__ import annotations

import sys
from typing import Any

from tb_modelview import api
from tb_modelview.cli import console, cost_reports, reports
from tb_modelview.cli.arguments import MODEL, Arguments, command, model_of, shapes_of
from tb_modelview.cli.console import emit, note, say_code
from tb_modelview.cli.streams import has_no_reader
from tb_modelview.errors import Refused
from tb_modelview.results import dumps
from tb_modelview.storage.locate import locate


def register(commands: Any) -> None:
    command(commands, "ls", ls).add_argument("root", metavar="ROOT")
    parser = command(commands, "scan", scan)
    parser.add_argument("root", metavar="ROOT")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    patience = "how long the cluster may be without workers (default %(default)g)"
    parser.add_argument("--wait", type=float, default=20, metavar="SECONDS", help=patience)
    command(commands, "inspect", inspect, MODEL)
    parser = command(commands, "signatures", signatures, f"{MODEL} signature")
    parser.add_argument("--snippets", action="store_true", help="add code that calls each")
    parser = command(commands, "ops", ops, f"{MODEL} signature shapes")
    tables = parser.add_mutually_exclusive_group()
    tables.add_argument("--nodes", action="store_true", help="list the nodes")
    tables.add_argument("--sources", action="store_true", help="list the nodes without inputs")
    tables.add_argument("--tensors", action="store_true", help="list the tensors, with shapes")
    tables.add_argument("--node", metavar="NAME", help="print one node as text")
    tables.add_argument("--function", metavar="NAME", help="print one function as text")
    parser.add_argument(
        "--search", default="", metavar="TEXT", help="keep matching rows; /regex/ works"
    )
    parser.add_argument("--sort", metavar="COLUMN", help="--sort=-COLUMN reverses")
    parser.add_argument("--csv", action="store_true", help="print the table as CSV")
    parser = command(commands, "op-list", op_list, f"{MODEL} force")
    parser.add_argument("--out", metavar="FILE", help="write it as an OpList (.pb or .pbtxt)")
    command(commands, "collections", collections, MODEL)
    parser = command(commands, "weights", weights, f"{MODEL} force")
    parser.add_argument("--stats", action="store_true", help="read every value; check checksums")
    failing = "exit 1 on such a finding, or a worse one"
    parser.add_argument("--fail-on", choices=("error", "warning"), help=failing)
    parser.add_argument("--tensor", metavar="NAME", help="show one tensor's values")
    parser.add_argument(
        "--dequantize", action="store_true", help="give real numbers, not stored ones"
    )
    parser.add_argument("--index", default="", metavar="I,J", help="where in it to start")
    parser.add_argument("--out", metavar="FILE.npy", help="save that tensor")
    parser = command(commands, "summary", summary, f"{MODEL} signature shapes")
    parser.add_argument("--depth", type=int, metavar="N", help="list a layer N deep as one row")
    parser.add_argument("--expand", action="store_true", help="list each of several equal blocks")
    parser = command(commands, "cost", cost, f"{MODEL} signature shapes")
    parser.add_argument("--by", choices=("layer", "op", "node"), default="layer")


def ls(arguments: Arguments) -> None:
    """List the models under a folder or URL."""
    emit(arguments.json, api.ls(arguments.root), reports.listing)


def scan(arguments: Arguments) -> None:
    """Write one JSON line for each model under a root, using all cores."""
    from tqdm import tqdm

    interval = 0.1 if sys.stderr.isatty() else 5
    with tqdm(unit=" models", file=sys.stderr, mininterval=interval, delay=0.5) as bar:
        rows = api.scan(
            arguments.root,
            scheduler=arguments.scheduler,
            on_found=lambda count: setattr(bar, "total", count),
            wait=arguments.wait,
            progress=console.progress(),
        )
        for row in rows:
            print(dumps(row), flush=True)
            if has_no_reader():
                break
            bar.update()


def inspect(arguments: Arguments) -> None:
    """Show a model's signatures, findings, sizes and counts."""
    emit(arguments.json, model_of(arguments).inspect(), reports.overview)


def signatures(arguments: Arguments) -> None:
    """Show each signature's inputs, outputs and tf.Example features."""
    found = model_of(arguments).signatures(arguments.signature)
    emit(arguments.json, found, lambda result: reports.signatures(result, arguments.snippets))


def ops(arguments: Arguments) -> None:
    """Count the ops, or list the nodes, sources or tensors."""
    from tb_modelview.spreadsheet import to_csv

    model, query = model_of(arguments), {"search": arguments.search, "sort": arguments.sort}
    result: Any
    if arguments.node is not None or arguments.function is not None:
        text = model.text(
            arguments.node, function=arguments.function, signature=arguments.signature
        )
        return emit(arguments.json, {"text": text}, lambda _: say_code(text))
    if arguments.tensors:
        result = model.tensors(arguments.signature, input_shapes=shapes_of(arguments), **query)
        rows, render = result.tensors, reports.tensors
    elif arguments.nodes or arguments.sources or arguments.search or arguments.sort:
        result = model.nodes(arguments.signature, sources=arguments.sources, **query)
        rows, render = result.nodes, reports.nodes  # type: ignore[assignment]
    else:
        result = model.ops(arguments.signature)
        rows = [{"op": op, "count": count} for op, count in result.together.items()]
        render = reports.op_counts  # type: ignore[assignment]
    if arguments.csv:
        sys.stdout.write(to_csv(rows))
    else:
        emit(arguments.json, result, render)
    return None


def op_list(arguments: Arguments) -> None:
    """Show the stripped op list, computed beside stored."""
    model = model_of(arguments)
    if arguments.out:
        model.write_op_list(arguments.out, force=arguments.force)
        note(f"Wrote {arguments.out}")
    emit(arguments.json, model.op_list(), reports.op_list)


def collections(arguments: Arguments) -> None:
    """Show the collections, decoded."""
    emit(arguments.json, {"collections": model_of(arguments).collections()}, reports.collections)


def weights(arguments: Arguments) -> int:
    """List the weights of a model or checkpoint, or show one."""
    from tb_modelview.analysis.weights.listing import close_up
    from tb_modelview.analysis.weights.store import with_statistics
    from tb_modelview.analysis.weights.tensor_values import parse_index
    from tb_modelview.operations.saving import open_weights, save_tensor

    if arguments.tensor is None and (arguments.out or arguments.index):
        raise Refused("--out and --index are about one tensor. Name it with --tensor.")
    if arguments.dequantize and arguments.tensor is None and not arguments.stats:
        raise Refused("--dequantize is about values. Give --tensor or --stats.")
    if arguments.fail_on and (arguments.tensor is not None or not arguments.stats):
        raise Refused("--fail-on judges all the values. Give --stats, and no --tensor.")
    opened = open_weights(locate(arguments.model), arguments.tags, arguments.meta_graph)
    store = opened.store
    if arguments.tensor is None:
        listing = with_statistics(store, arguments.dequantize) if arguments.stats else store.listing
        emit(arguments.json, listing, lambda result: reports.weights(result, arguments.stats))
        failing = {"error": ["error"], "warning": ["error", "warning"]}.get(arguments.fail_on, [])
        return any(finding.severity in failing for finding in listing.findings)
    key, index = opened.key(arguments.tensor), parse_index(arguments.index)
    if arguments.out:
        save_tensor(opened, arguments.tensor, arguments.out, arguments.force, arguments.dequantize)
        note(f"Wrote {arguments.out}")
    emit(
        arguments.json, close_up(store, key, index, 32, True, arguments.dequantize), reports.tensor
    )
    return 0


def summary(arguments: Arguments) -> None:
    """List the layers as their author wrote them: output shapes, parameters and FLOPs."""
    result = model_of(arguments).summary(
        arguments.signature, depth=arguments.depth, input_shapes=shapes_of(arguments)
    )
    emit(arguments.json, result, lambda found: cost_reports.summary(found, arguments.expand))
    cost_reports.note_errors(arguments.json, result.findings)


def cost(arguments: Arguments) -> None:
    """Show the FLOPs and activation bytes of one call, by layer, op or node."""
    result = model_of(arguments).cost(arguments.signature, input_shapes=shapes_of(arguments))
    emit(arguments.json, result, lambda found: cost_reports.cost(found, arguments.by))
    cost_reports.note_errors(arguments.json, result.findings)
