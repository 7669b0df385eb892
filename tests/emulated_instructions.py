"""NVIDIA's matrix instructions in OpenCL C, after its PTX manual, so that the schedules that use them run anywhere."""

import re

# The lanes of a warp swap their operands through 96 vectors of local memory that lie before the task's own.
_EXCHANGE = "((local uint *)(scratch - 96) + get_local_id(0) / 32 * 192)"

_SHARED = """
uint to_nearest_bf16(float x) {
    return isnan(x) ? 0x7fff : as_uint(x) + 0x7fff + (as_uint(x) >> 16 & 1) >> 16;
}

float emulated_float(uint bits, bool is_bf16) {
    const ushort low = bits;
    return is_bf16 ? as_float((uint)low << 16) : vload_half(0, (const private half *)&low);
}

// A block of 8 by 8 has two depths in each lane's register.
void emulated_mma(local uint *all, float *sums, uint4 a, uint2 b, bool is_bf16) {
    const int lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;
    vstore4(a, lane, all), vstore2(b, lane, all + 128);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = 0; at < 4; at++)
        for (int block = 0; block < 2; block++)
            for (int other = 0; other < 4; other++) {
                const uint x = all[(4 * g + other) * 4 + 2 * block + at / 2];
                const uint y = all[128 + (4 * (2 * t + at % 2) + other) * 2 + block];
                sums[at] += emulated_float(x, is_bf16) * emulated_float(y, is_bf16)
                    + emulated_float(x >> 16, is_bf16) * emulated_float(y >> 16, is_bf16);
            }
    barrier(CLK_LOCAL_MEM_FENCE);
}

void emulated_ldmatrix(local uint *all, local uchar *memory, uint *blocks, uint address, bool is_transposed) {
    const int lane = get_local_id(0) % 32, g = lane / 4, t = lane % 4;
    all[lane] = address;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int block = 0; block < 4; block++) {
        ushort pair[2];
        for (int at = 0; at < 2; at++) {
            const int line = is_transposed ? 2 * t + at : g, within = is_transposed ? g : 2 * t + at;
            pair[at] = ((local ushort *)(memory + all[8 * block + line]))[within];
        }
        blocks[block] = pair[0] | (uint)pair[1] << 16;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

float16 emulated_line(local uchar *memory, ulong descriptor, int index, bool is_across, bool is_bf16) {
    const uint start = (descriptor & 0x3fff) << 4, line = 256 >> (descriptor >> 62);
    const uint leading = (descriptor >> 16 & 0x3fff) << 4, stride = (descriptor >> 32 & 0x3fff) << 4;
    const uint16 k = (uint16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const uint16 plain = is_across
        ? start + 2 * index / line * leading + 2 * index % line + k / 8 * stride + k % 8 * line
        : start + index / 8 * stride + index % 8 * line + 2 * k;
    uint addresses[16];
    ushort bits[16];
    vstore16(plain ^ plain >> 3 & line - 16, 0, addresses);
    for (int at = 0; at < 16; at++)
        bits[at] = *(local ushort *)(memory + addresses[at]);
    return is_bf16 ? as_float16(convert_uint16(vload16(0, bits)) << 16) : vload_half16(0, (const private half *)bits);
}

void emulated_wgmma(
    local uchar *memory, float *sums, int width, ulong2 tiles, int2 are_across, bool adds, bool is_bf16) {
    for (int at = 0; at < (adds ? 0 : width / 2); at++)
        sums[at] = 0;
    const int lane = get_local_id(0) % 32, row = get_local_id(0) / 32 % 4 * 16 + lane / 4;
    const float16 rows[2] = {
        emulated_line(memory, tiles.x, row, are_across.x, is_bf16),
        emulated_line(memory, tiles.x, row + 8, are_across.x, is_bf16),
    };
    for (int at = 0; at < width / 4; at++) {
        const float16 right = emulated_line(memory, tiles.y, at / 2 * 8 + lane % 4 * 2 + at % 2, are_across.y, is_bf16);
        for (int lower = 0; lower < 2; lower++) {
            const float16 products = rows[lower] * right;
            const float8 eight = products.lo + products.hi;
            sums[at / 2 * 4 + 2 * lower + at % 2] += dot(eight.lo + eight.hi, (float4)1);
        }
    }
}
"""

_MEMORY = "(local uchar *)scratch"
_MACROS = {
    "local_address": f"((uint)((local uchar *)(pointer) - {_MEMORY}))",
    "start_copy_in": "for (int at = 0; at < (bytes) / 4; at++) "
    "((local uint *)(to))[at] = (exists) ? ((global const uint *)(from))[at] : 0",
    "load_blocks": f"emulated_ldmatrix({_EXCHANGE}, {_MEMORY}, blocks, local_address(pointer), sizeof(form) > 1)",
    "round_pair": "pair = to_nearest_bf16(low) | to_nearest_bf16(high) << 16",
}


def _macro(name):
    if found := re.fullmatch(r"add_product_(b?)f16_(\d+)", name):
        operands = f"sums, vload4(0, a), vload2(0, b), {len(found[1])}"
        return f"emulated_mma({_EXCHANGE}, {operands})"
    if found := re.fullmatch(r"start_product_(b?)f16_(\d+)", name):
        operands = f"(ulong2)(left, right), (int2)(left_across, right_across), adds, {len(found[1])}"
        return f"emulated_wgmma({_MEMORY}, sums, {found[2]}, {operands})"
    return _MACROS.get(name, "")  # the rest only wait, or keep an order


def _redefined(match):
    name, parameters, body = match.groups()
    is_nvidias = "asm" in body or name == "local_address"
    return f"#define {name}{parameters} {_macro(name)}" if is_nvidias else match[0]


def emulated(source):
    """The same kernel, for any device."""
    larger = r"local uint16 all[\1 + 96], *scratch = all + 96;"
    parts = (re.sub(r"#define (\w+)(\([^)]*\))((?:.*\\\n)*.*)", _redefined, part) for part in source.parts)
    first, *others = (re.sub(r"local uint16 scratch\[(\d+)\];", larger, part) for part in parts)
    return source._replace(parts=(first, _SHARED, *others))
