"""The fields of each attribute, type and op's properties, in the order in which they are written.

    attr, type, string   an index into the table of such
    location, name       an attribute that must be a source location, or a builtin string
    pair                 two attributes
    number, byte, blob   stand for themselves
    rest                 what is left: a value whose encoding depends on its type
    x[]                  a count, and as many x
    x?                   an index with a flag that says whether it is there

A row must be exact, since an index that is taken for a number hides a change in what it points to.
A missing row only costs a comparison by raw bytes.
"""

Layout = tuple[str, ...]

# Each dialect, with its encoded versions. Only Shardy writes one: here 0.0.0 to 0.0.2.
DIALECTS = {
    "builtin": (b"",),
    "vhlo": (b"",),
    "sdy": (b"", b"\x01\x01\x01", b"\x01\x01\x03", b"\x01\x01\x05"),
}


def _by_code(**dialects: dict[int, str]) -> dict[tuple[str, int], Layout]:
    return {
        (dialect, code): tuple(fields.split())
        for dialect, rows in dialects.items()
        for code, fields in rows.items()
    }


DICTIONARY, STRING = ("builtin", 1), ("builtin", 2)
LOCATIONS = _by_code(
    builtin={
        10: "location location",  # call site
        11: "name number number",  # file, line and column
        12: "location[]",  # fused
        13: "location[] attr",  # fused, with metadata
        14: "name location",  # named
        15: "",  # unknown
        22: "name number[]",  # range in a file
    }
)

ATTRIBUTES = LOCATIONS | _by_code(
    builtin={
        0: "attr[]",  # array
        1: "pair[]",  # dictionary
        2: "string",
        4: "name",  # symbol reference
        6: "type",
        7: "",  # unit
        8: "type rest",  # integer
        9: "type rest",  # float
    },
    vhlo={
        **dict.fromkeys((2, 3, 4, 5, 7, 11, 12, 13, 16, 19), "number"),  # boolean and enums
        1: "attr[]",  # array
        6: "pair[]",  # dictionary
        8: "type rest",  # float
        9: "type rest",  # integer
        10: "number[] number number[]",  # alias of an output and an operand
        14: "string",
        15: "type blob",  # tensor
        17: "type",
        18: "number[]",  # bounds of dimensions
        20: "number number number attr",  # result accuracy
    },
    sdy={
        0: "name[]",  # manual axes
        1: "string number",  # mesh axis
        2: "attr[] number[]",  # mesh
        3: "number number",  # part of an axis
        4: "string attr?",  # axis reference
        5: "attr[] byte number",  # sharding of a dimension
        6: "attr attr[] attr[]",  # sharding of a tensor
        7: "attr[]",  # shardings of values
        8: "number[]",  # factors of a dimension
        9: "attr[]",  # factors of a tensor
        10: "number[] attr[] attr[] number[] number[] number[] number[] byte",  # sharding rule
        15: "attr attr[] attr[] attr[]",  # as 6, with unreduced axes
        16: "attr[]",  # as 7, with unreduced axes
    },
)

TYPES = _by_code(
    builtin={
        **dict.fromkeys((1, 3, 4, 5, 6, 12, *range(21, 33)), ""),  # index, none and floats
        0: "number",  # integer
        9: "type",  # complex
        13: "number[] type",  # tensor
    },
    vhlo={
        # Element types, token, witness and none.
        **dict.fromkeys((0, *range(2, 8), *range(9, 20), 22, *range(26, 30), *range(31, 41)), ""),
        1: "type",  # complex
        8: "type[] type[]",  # function
        20: "number[] type",  # tensor
        21: "attr number[] type",  # tensor with an encoding
        23: "type[]",  # tuple
        24: "number type type number number number number",  # quantized
        25: "type",  # unranked tensor
        30: "number type type number number number number[] number[]",  # quantized along an axis
        41: "number[] type",  # buffer
    },
)

# No attribute of a vhlo op is optional, and a change to an op gives it a new name.
_VHLO_OPS_BY_ATTRIBUTE_COUNT = {
    1: """broadcast_in_dim_v1 broadcast_v1 call_v1 cbrt_v2 cholesky_v1 concatenate_v1 constant_v1
        cosine_v2 dot_v1 dynamic_iota_v1 dynamic_slice_v1 einsum_v1 exponential_minus_one_v2
        exponential_v2 get_dimension_size_v1 get_tuple_element_v1 iota_v1 log_plus_one_v2 log_v2
        logistic_v2 map_v1 outfeed_v1 reduce_v1 reverse_v1 rng_bit_generator_v1 rng_v1 rsqrt_v2
        set_dimension_size_v1 sine_v2 sqrt_v2 tan_v2 tanh_v2 transpose_v1 unary_einsum_v1""",
    2: """batch_norm_grad_v1 batch_norm_inference_v1 batch_norm_training_v1 collective_broadcast_v1
        collective_permute_v1 compare_v1 fft_v1 infeed_v1 reduce_precision_v1 sort_v1
        torch_index_select_v1""",
    3: """all_reduce_v1 all_reduce_v2 collective_broadcast_v2 dynamic_broadcast_in_dim_v1 pad_v1
        recv_v1 select_and_scatter_v1 send_v1 slice_v1""",
    4: """all_gather_v1 all_gather_v2 collective_reduce_v1 composite_v1 composite_v2 recv_v2
        reduce_scatter_v1 send_v2 triangular_solve_v1""",
    5: "all_to_all_v1 all_to_all_v2 dot_general_v1 dynamic_gather_v1 func_v1 reduce_window_v1",
    6: "gather_v1 scatter_v1",
    7: "dynamic_gather_v2",
    8: "custom_call_v1 gather_v2 scatter_v2",
    9: "custom_call_v2",
    12: "dot_general_v2",
    16: "dynamic_conv_v2",
    17: "convolution_v1 dynamic_conv_v1",
}

MODULE = "builtin.module"
OP_PROPERTIES: dict[str, Layout] = {
    MODULE: ("name?", "name?"),  # its name and its visibility
    "sdy.manual_computation": ("attr", "attr", "attr"),
    "sdy.mesh": ("attr", "name"),
    "sdy.reshard": ("attr",),
    "sdy.sharding_constraint": ("attr",),
    "sdy.sharding_group": ("attr",),
    **{
        f"vhlo.{op}": ("attr",) * count
        for count, ops in _VHLO_OPS_BY_ATTRIBUTE_COUNT.items()
        for op in ops.split()
    },
}
