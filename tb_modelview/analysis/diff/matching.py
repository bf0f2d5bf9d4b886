"""Pairing the nodes of two graphs by what they are and where they stand, not by their names.

0. Nodes that alone have some weights or some name are paired. Pairs spread from them along the
   flow of data, and back into what only prepares weights. This tells equal blocks apart.
1. Equal nodes with equal pasts are paired, then those with equal futures. An inserted layer
   changes only the past of what follows it and the future of what precedes it.
2. Pairs spread to equal neighbours, which covers what lies between two changes.
3. Equal nodes that are the only ones with their surroundings, or with their name, are paired.
4. What is left is paired, as changed, if it has the same op and a paired neighbour or one name.

    old:  x -> Conv -> Relu ---------> Dense(10) -> y
    new:  x -> Conv -> Relu -> Pool -> Dense(20) -> y

Step 1 pairs x, Conv and Relu by their past, and y by its future. Step 4 pairs the two Dense nodes,
as changed, since they have one op and the paired neighbour y. Pool is left over: it was added.
"""

import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Vertex:
    op: str
    label: Hashable  # equal for nodes that are the same
    sources: tuple[str, ...]
    is_input: bool = False
    weight_names: tuple[str, ...] = ()
    weight_values: tuple[Hashable, ...] = ()


def stem(name: str) -> str:
    """Without the numbers that Keras and TensorFlow append."""
    return re.sub(r"_\d+(?=/|$|@|\(\))", "", name)


class _Side:
    def __init__(self, vertices: dict[str, Vertex]) -> None:
        self.vertices = vertices
        self.sources = {
            name: [s for s in v.sources if s in vertices] for name, v in vertices.items()
        }
        self.users: dict[str, list[str]] = {name: [] for name in vertices}
        for name, sources in self.sources.items():
            for source in sources:
                self.users[source].append(name)
        self.past = self._hashes(vertices, self.sources, tuple)
        self.future = self._hashes(
            reversed(vertices), self.users, lambda found: tuple(sorted(found))
        )
        self.open = dict.fromkeys(vertices)
        self.followers: dict[str, list[str]] = {name: [] for name in vertices}
        self.helpers: dict[str, list[str]] = {}  # its sources that no input leads to
        depths = {name: 0 for name, vertex in vertices.items() if vertex.is_input}
        for name, sources in self.sources.items():
            self.helpers[name] = [source for source in sources if source not in depths]
            # Of a residual sum's two inputs, the long way is the one that it belongs to.
            if fed := [source for source in sources if source in depths]:
                deepest = max(fed, key=depths.__getitem__)
                depths[name] = depths[deepest] + 1
                self.followers[deepest].append(name)

    def _hashes(
        self,
        order: Iterable[str],
        edges: dict[str, list[str]],
        combine: Callable[[Iterable[int]], Hashable],
    ) -> dict[str, int]:
        hashes: dict[str, int] = {}
        for name in order:
            hashes[name] = hash(
                (self.vertices[name].label, combine(hashes.get(n, 0) for n in edges[name]))
            )
        return hashes

    def surroundings(self, name: str) -> Hashable:
        before = [hash(self.vertices[source].label) for source in self.sources[name]]
        after = [hash(self.vertices[user].label) for user in self.users[name]]
        return self.vertices[name].label, tuple(before), tuple(sorted(after))


Key = Callable[[_Side, str], Hashable]


class _Matcher:
    def __init__(self, old: dict[str, Vertex], new: dict[str, Vertex]) -> None:
        self.a, self.b = _Side(old), _Side(new)
        self.pairs: dict[str, str] = {}

    def pair(
        self, key: Key, old: Iterable[str], new: Iterable[str], only_unique: bool = False
    ) -> list[str]:
        """Pairs the open nodes that agree on `key`, in order, and gives the old ones."""
        groups: dict[Hashable, tuple[list[str], list[str]]] = {}
        for index, (side, names) in enumerate(((self.a, old), (self.b, new))):
            for name in dict.fromkeys(names):
                if name in side.open:
                    groups.setdefault(key(side, name), ([], []))[index].append(name)
        paired = []
        for olds, news in groups.values():
            if only_unique and not len(olds) == len(news) == 1:
                continue
            for a, b in zip(olds, news, strict=False):
                self.pairs[a] = b
                del self.a.open[a], self.b.open[b]
                paired.append(a)
        return paired

    def pair_all(self, key: Key, only_unique: bool = False) -> list[str]:
        return self.pair(key, list(self.a.open), list(self.b.open), only_unique)

    def pair_weighted(self, key: Key) -> None:
        old, new = ([n for n in s.open if s.vertices[n].weight_names] for s in (self.a, self.b))
        self.pair(key, old, new, only_unique=True)

    def follow(self, *keys: Key) -> None:
        """From each pair to the nodes that carry its data on, and to those that prepare for it."""
        pending = list(self.pairs)
        for a in pending:
            b = self.pairs[a]
            for key in keys:
                pending += self.pair(
                    key, self.a.followers[a], self.b.followers[b], only_unique=True
                )
            if self.a.helpers[a] and self.b.helpers[b]:
                pending += self.pair(keys[-1], self.a.helpers[a], self.b.helpers[b])

    def spread(self, start: Iterable[str], *keys: Key) -> None:
        if not self.a.open or not self.b.open:
            return
        pending = list(start)
        for a in pending:
            b = self.pairs[a]
            sources = self.a.sources[a], self.b.sources[b]
            users = self.a.users[a], self.b.users[b]
            for olds, news in (sources, users):
                for key in keys:
                    pending += self.pair(key, olds, news)


def _both(first: Key, second: Key) -> Key:
    return lambda side, name: (first(side, name), second(side, name))


def match(old: dict[str, Vertex], new: dict[str, Vertex]) -> dict[str, str]:
    """Old names to new ones. Both graphs must list inputs before their consumers."""

    def label(side: _Side, name: str) -> Hashable:
        return side.vertices[name].label

    def named(side: _Side, name: str) -> Hashable:
        return label(side, name), stem(name)

    def named_in_layer(side: _Side, name: str) -> Hashable:
        """A freezer or a wrapper may put other scopes before it."""
        return label(side, name), *stem(name).split("/")[-2:]

    def op(side: _Side, name: str) -> Hashable:
        return side.vertices[name].op

    def past(side: _Side, name: str) -> Hashable:
        return side.past[name]

    def future(side: _Side, name: str) -> Hashable:
        return side.future[name]

    def same_name(_side: _Side, name: str) -> Hashable:
        return name

    def same_stem(_side: _Side, name: str) -> Hashable:
        return stem(name)

    def weight_names(side: _Side, name: str) -> Hashable:
        return op(side, name), side.vertices[name].weight_names

    def weight_values(side: _Side, name: str) -> Hashable:
        return op(side, name), side.vertices[name].weight_values

    matcher = _Matcher(old, new)
    for key in (_both(weight_names, weight_values), weight_names, weight_values):
        matcher.pair_weighted(key)
    for key in (named, named_in_layer):
        matcher.pair_all(key, only_unique=True)
    matcher.follow(named, label)
    matcher.pair_all(lambda side, name: (side.past[name], side.future[name], stem(name)))
    matcher.pair_all(lambda side, name: (side.past[name], side.future[name]))
    for history in (past, future):
        for likeness in (same_name, same_stem):
            matcher.pair_all(_both(history, likeness), only_unique=True)
        matcher.pair_all(history, only_unique=True)
    matcher.spread(matcher.pairs, named, label)
    for key in (_Side.surroundings, named):
        matcher.spread(matcher.pair_all(key, only_unique=True), named, label)
    matcher.spread(matcher.pairs, named, label, op)
    matcher.spread(matcher.pair_all(_both(op, same_name)), named, label, op)
    return matcher.pairs
