// What HIP's headers and rocPRIM would give a peer beyond the prelude: vector types, dot products and reductions.
#include "prelude.h"

using i8 = signed char;
using f16 = _Float16;
using bf16 = __bf16;
using half2 = f16 __attribute__((ext_vector_type(2)));
using half8 = f16 __attribute__((ext_vector_type(8)));
using bfloat4 = bf16 __attribute__((ext_vector_type(4)));
using float4 = float __attribute__((ext_vector_type(4)));
using float8 = float __attribute__((ext_vector_type(8)));

// A `View<T, 2>` or a `ViewMut<T, 2>` is a pointer and a shape.
#define IN_2D(T, name) const T *__restrict name, u64 name##_rows, u64 name##_columns
#define OUT_2D(T, name) T *__restrict name, u64 name##_rows, u64 name##_columns

// `gridDim.x`, the first hidden argument. Only a peer without a fixed group size is built with hidden arguments.
DEVICE u32 group_count_x() { return *(const u32 *)__builtin_amdgcn_implicitarg_ptr(); }

DEVICE int min(int a, int b) { return a < b ? a : b; }
DEVICE int max(int a, int b) { return a > b ? a : b; }

// `__expf`.
DEVICE float fast_exp(float x) { return __builtin_amdgcn_exp2f(x * 0x1.715476p+0f); }

// Four bytes from any address.
DEVICE int word_at(const void *bytes) {
    int word;
    __builtin_memcpy(&word, bytes, 4);
    return word;
}

// `sum` plus the products of the four signed bytes of `a` with those of `b`.
DEVICE int dot4(int a, int b, int sum) {
#if __has_builtin(__builtin_amdgcn_sudot4)
    return __builtin_amdgcn_sudot4(true, a, true, b, sum, false);
#elif __has_builtin(__builtin_amdgcn_sdot4)
    return __builtin_amdgcn_sdot4(a, b, sum, false);
#else
    for (int shift = 0; shift < 32; shift += 8) sum += (i8)(a >> shift) * (i8)(b >> shift);
    return sum;
#endif
}

DEVICE float dot2(half2 a, half2 b, float sum) {
#if __has_builtin(__builtin_amdgcn_fdot2)
    return __builtin_amdgcn_fdot2(a, b, sum, false);
#else
    return __builtin_fmaf(a.y, b.y, __builtin_fmaf(a.x, b.x, sum));
#endif
}

template <int CONTROL> DEVICE float dpp(float value) {
    return __builtin_bit_cast(float, __builtin_amdgcn_mov_dpp(__builtin_bit_cast(int, value), CONTROL, 15, 15, true));
}

DEVICE float read_lane(float value, int lane) {
    return __builtin_bit_cast(float, __builtin_amdgcn_readlane(__builtin_bit_cast(int, value), lane));
}

// Combines the values of a full wave as a tree: neighbouring lanes, then neighbouring pairs, and so on.
template <class Combine> DEVICE float wave_reduce(float value, Combine combine) {
    value = combine(value, dpp<0xB1>(value));   // quad_perm:[1,0,3,2]
    value = combine(value, dpp<0x4E>(value));   // quad_perm:[2,3,0,1]
    value = combine(value, dpp<0x141>(value));  // row_half_mirror
    value = combine(value, dpp<0x140>(value));  // row_mirror
#ifdef __GFX9__
    value = combine(value, dpp<0x142>(value));  // row_bcast:15
    value = combine(value, dpp<0x143>(value));  // row_bcast:31
    return read_lane(value, 63);
#else
    int bits = __builtin_bit_cast(int, value);
    value = combine(value, __builtin_bit_cast(float, __builtin_amdgcn_permlanex16(bits, bits, 0, 0, true, false)));
    return __builtin_amdgcn_wavefrontsize() == 32 ? value : combine(read_lane(value, 0), read_lane(value, 32));
#endif
}

// The same over a group of full waves. `partial` is 32 words of shared memory.
template <class Combine> DEVICE float group_reduce(float value, float identity, float *partial, Combine combine) {
    u32 size = __builtin_amdgcn_wavefrontsize(), me = local_x() % size;
    value = wave_reduce(value, combine);
    if (me == 0) partial[local_x() / size] = value;
    group_barrier();
    return wave_reduce(me < GROUP_X / size ? partial[me] : identity, combine);
}

DEVICE float group_sum(float value) {
    __shared__ float partial[32];
    return group_reduce(value, 0.0f, partial, [](float a, float b) { return a + b; });
}

DEVICE float group_max(float value) {
    __shared__ float partial[32];
    return group_reduce(value, -__builtin_inff(), partial, [](float a, float b) { return __builtin_fmaxf(a, b); });
}
