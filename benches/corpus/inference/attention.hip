#define GROUP_X 256
#define GROUP_Y 1
#include "../common.h"

KERNEL attention(const half8 *__restrict q, u64, u64 queries, u64, const half8 *__restrict k, u64, u64 length, u64,
                 const half8 *__restrict v, u64, u64, u64, half8 *__restrict out, u64, u64, u64, float scale) {
    #pragma clang fp contract(fast)
    __shared__ half8 keys[32][8], values[32][8];
    u32 t = local_x();
    u64 row = group_y() * queries + global_x();
    k += group_y() * length * 8;
    v += group_y() * length * 8;
    half8 query[8];
    #pragma unroll
    for (int piece = 0; piece < 8; piece++) query[piece] = q[row * 8 + piece];
    float8 sums[8] = {};
    float greatest = -__builtin_inff(), total = 0.0f;
    for (u32 start = 0; start < (u32)length; start += 32) {
        keys[t / 8][t % 8] = k[start * 8 + t];
        values[t / 8][t % 8] = v[start * 8 + t];
        group_barrier();
        #pragma unroll 1
        for (int first = 0; first < 32; first += 4) {
            float scores[4], new_greatest = greatest;
            #pragma unroll
            for (int i = 0; i < 4; i++) {
                float dot = 0.0f;
                #pragma unroll
                for (int piece = 0; piece < 8; piece++) {
                    half8 a = query[piece], b = keys[first + i][piece];
                    dot = dot2(a.s67, b.s67, dot2(a.s45, b.s45, dot2(a.s23, b.s23, dot2(a.s01, b.s01, dot))));
                }
                scores[i] = scale * dot;
                new_greatest = __builtin_fmaxf(new_greatest, scores[i]);
            }
            float correction = fast_exp(greatest - new_greatest);
            greatest = new_greatest;
            total *= correction;
            #pragma unroll
            for (int piece = 0; piece < 8; piece++) sums[piece] *= correction;
            #pragma unroll
            for (int i = 0; i < 4; i++) {
                float weight = fast_exp(scores[i] - greatest);
                total += weight;
                #pragma unroll
                for (int piece = 0; piece < 8; piece++)
                    sums[piece] += weight * __builtin_convertvector(values[first + i][piece], float8);
            }
        }
        group_barrier();
    }
    float inverse = __builtin_amdgcn_rcpf(total);
    #pragma unroll
    for (int piece = 0; piece < 8; piece++) out[row * 8 + piece] = __builtin_convertvector(sums[piece] * inverse, half8);
}
