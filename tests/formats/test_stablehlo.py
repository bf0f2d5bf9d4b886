from hashlib import sha256

import pytest
from tensorflow.compiler.mlir.stablehlo import stablehlo

from tb_modelview.formats.stablehlo.digest import module_digest

# Between them, these are written in each version of the bytecode that StableHLO has used.
VERSIONS = ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.0.0", "1.15.0"]
PROGRAM = """
module @jit_f attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%x: T HERE, %y: T HERE) -> (T {jax.result_info = "out"}) {
    %c = stablehlo.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : T HERE
    %0 = stablehlo.subtract %x, %y : T HERE
    %1 = stablehlo.dot_general %0, %c, contracting_dims = [1] x [0] : (T, T) -> T HERE
    %2 = stablehlo.compare LT, %1, %x : (T, T) -> tensor<2x2xi1> HERE
    %3 = stablehlo.select %2, %1, %x : tensor<2x2xi1>, T HERE
    %p = stablehlo.constant dense<true> : tensor<i1> HERE
    %4 = "stablehlo.if"(%p) ({
      %5 = func.call @inner(%3) : (T) -> T HERE
      stablehlo.return %5 : T HERE
    }, {
      stablehlo.return %y : T HERE
    }) : (tensor<i1>) -> T HERE
    return %4 : T HERE
  }
  func.func private @inner(%x: T HERE) -> T {
    %0 = stablehlo.tanh %x : T HERE
    return %0 : T HERE
  }
}
""".replace(" T", " tensor<2x2xf32>").replace("(T", "(tensor<2x2xf32>")


def export(text=PROGRAM, version=VERSIONS[-1], place=lambda n: f'"a.py":{n}:1'):
    first, *others = text.split("HERE")
    text = first + "".join(f"loc({place(n)}){other}" for n, other in enumerate(others))
    return stablehlo.serialize_portable_artifact_str(text, version)


def stack(n):
    """Enough frames for indices of two bytes."""
    place = f'"/other/b.py":{n}:7 to :9'
    for frame in range(30):
        place = f'callsite("f{frame}"("c.py":{n}:{frame}) at {place})'
    return place


def is_raw(payload):
    return module_digest(payload) == sha256(b"raw " + payload).digest()


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    "place", [stack, lambda _: "unknown", lambda n: f'fused<"out">["main", "inner"("b":{n}:2)]']
)
def test_locations_and_the_modules_name_do_not_count(version, place):
    moved = export(PROGRAM.replace("@jit_f", "@jit_other"), version, place)
    assert module_digest(moved) == module_digest(export(version=version))


@pytest.mark.parametrize("version", VERSIONS)
def test_each_change_to_the_program_counts(version):
    changes = [
        ("subtract", "add"),
        ("subtract %x, %y", "subtract %y, %x"),
        ("4.0", "4.5"),
        ("[1] x [0]", "[0] x [1]"),
        ("LT", "GT"),
        ("f32", "f16"),
        ("stablehlo.return %y", "stablehlo.return %x"),
        ("tanh", "sine"),
        ("@inner", "@other"),
        ('"out"', '"other"'),
        ("1 : i32", "2 : i32"),
        ("1 : i32", "1 : i64"),
        ("num_replicas", "num_partitions"),
    ]
    texts = [PROGRAM] + [PROGRAM.replace(*change) for change in changes]
    payloads = [export(text, version) for text in texts]
    assert not any(map(is_raw, payloads))
    assert len(set(map(module_digest, payloads))) == len(texts)


def test_the_stablehlo_version_counts():
    assert module_digest(export(version="1.14.0")) != module_digest(export(version="1.15.0"))


def test_without_locations_and_a_name_every_byte_counts():
    text = PROGRAM.replace("@jit_f", "").replace("\n  }", "\n  } HERE") + "HERE"
    payload = export(text, place=lambda _: "unknown")
    digest = module_digest(payload)
    unnoticed = [
        (at, bit)
        for at in range(len(payload))
        for bit in (1, 4, 128)
        if module_digest(payload[:at] + bytes([payload[at] ^ bit]) + payload[at + 1 :]) == digest
    ]
    assert not is_raw(payload)
    assert unnoticed == []


def test_what_is_not_understood_is_compared_by_its_bytes():
    payload = export()
    others = [
        PROGRAM.encode(),
        payload[:4] + number(7) + payload[5:],
        payload + b"\0",
        payload.replace(b"vhlo\0", b"mhlo\0"),
        payload.replace(b"compare_v1", b"compare_v9"),
        *(payload[:size] for size in range(len(payload))),
    ]
    assert all(map(is_raw, others))


def number(*values):
    return b"".join(
        bytes([value << 1 | 1]) if value < 128 else b"\0" + value.to_bytes(8, "little")
        for value in values
    )


def section(identifier, data):
    return bytes([identifier]) + number(len(data)) + data


def by_hand(attributes, dialect="builtin", nesting=0):
    """A module whose one attribute is entry 3, the first of `attributes`. String 3 is "key"."""
    strings = [b"builtin\0", b"sdy\0", b"module\0", b"key\0"]
    entries = [number(15), number(2, 3), number(1, 1, 1, 3), *attributes]
    sizes = [len(entry) << 1 | 1 for entry in entries]
    groups = number(0, 3, *sizes[:3], int(dialect == "sdy"), len(attributes), *sizes[3:])
    outer = number(0) + b"\x10" + number(0, 2, 1, 0, 2)
    return (
        b"ML\xefR" + number(0) + b"test\0"
        + section(0, number(4, *map(len, reversed(strings))) + b"".join(strings))
        + section(1, number(2, 0, 1, 0, 1, 2))
        + section(2, b"".join(entries))
        + section(3, number(len(entries), 0) + groups)
        + section(4, number(2) + outer * nesting + number(0) + b"\x01" + number(0, 2))
    )  # fmt: skip


def arrays(depth, width):
    """Each holds the next one `width` times."""
    return [number(0, width, *[4 + n] * width) for n in range(depth)] + [number(7)]


def test_a_mesh_is_hashed_by_its_axes_and_not_by_their_indices():
    two, four = number(1, 3, 4), number(1, 3, 8)
    first, second = number(2, 1, 4, 0), number(2, 1, 5, 0)
    digest = module_digest(by_hand([first, two, four], "sdy"))
    assert module_digest(by_hand([second, four, two], "sdy")) == digest
    assert module_digest(by_hand([first, four, two], "sdy")) != digest


@pytest.mark.parametrize(("depth", "width", "nesting"), [(200, 2, 0), (5000, 1, 0), (0, 0, 60)])
def test_shared_and_deep_contents_are_understood(depth, width, nesting):
    assert not is_raw(by_hand(arrays(depth, width), nesting=nesting))


@pytest.mark.parametrize(
    ("attributes", "nesting"),
    [
        pytest.param([number(0, 1, 4), number(0, 1, 3)], 0, id="cycle"),
        pytest.param([number(0, 2**63, 1)], 0, id="false count"),
        pytest.param([number(0, 1, 4)], 0, id="index past the end"),
        pytest.param([number(99)], 0, id="unknown code"),
        pytest.param([number(7, 1)], 0, id="further field"),
        pytest.param(arrays(21_000, 1), 0, id="deep attributes"),
        pytest.param([number(7)], 5000, id="deep regions"),
    ],
)
def test_hostile_contents_are_compared_by_their_bytes(attributes, nesting):
    assert is_raw(by_hand(attributes, nesting=nesting))
