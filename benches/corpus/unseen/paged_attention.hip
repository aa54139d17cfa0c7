#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

KERNEL paged_attention(IN_2D(half8, q), IN_2D(half8, keys), IN_2D(half8, values), IN_2D(u32, table), IN(u32, lengths),
                       OUT_2D(f16, out), float scale) {
    #pragma clang fp contract(fast)
    __shared__ float scores[1024];
    __shared__ float8 partial[16][16];
    u32 head = group_x(), sequence = group_y(), heads = q_columns, cached_heads = keys_columns;
    u32 t = local_x(), slot = t / 16, piece = t % 16, length = lengths[sequence], pages = (length + 15) / 16;
    u32 cached_head = head / (heads / cached_heads), row = sequence * heads + head;
    table += sequence * table_columns;

    half8 query = q[row * 16 + piece];
    float greatest = -__builtin_inff();
    for (u32 page = 0; page < pages; page++) {
        half8 key = keys[(u64)(table[page] * cached_heads + cached_head) * 256 + t];
        float dot = dot2(query.s23, key.s23, dot2(query.s01, key.s01, 0.0f));
        dot = dot2(query.s67, key.s67, dot2(query.s45, key.s45, dot));
        dot = reduce_16(dot, [](float a, float b) { return a + b; });
        u32 token = page * 16 + slot;
        float score = token < length ? scale * dot : -__builtin_inff();
        greatest = __builtin_fmaxf(greatest, score);
        if (piece == 0) scores[token] = score;
    }

    greatest = group_max(greatest);
    float total = 0.0f;
    for (u32 token = t; token < pages * 16; token += 256) {
        float weight = fast_exp(scores[token] - greatest);
        scores[token] = weight;
        total += weight;
    }
    total = group_sum(total);

    float8 sums = 0.0f;
    #pragma unroll 4
    for (u32 page = 0; page < pages; page++) {
        half8 value = values[(u64)(table[page] * cached_heads + cached_head) * 256 + t];
        sums += scores[page * 16 + slot] * __builtin_convertvector(value, float8);
    }
    partial[slot][piece] = sums;
    group_barrier();
    if (t < 128) {
        float sum = 0.0f;
        #pragma unroll
        for (int i = 0; i < 16; i++) sum += ((const float *)partial[i])[t];
        out[row * 128 + t] = sum * __builtin_amdgcn_rcpf(total);
    }
}
