// Ordinary code, and the builtins behind HIP's own functions, for forms that clang's other samples happen to lack.
// Nothing here names an instruction or a DPP pattern, so a form that appears is one that HIP programs get by themselves.
#include "prelude.h"

using i8 = signed char;
using i16 = short;
using u16 = unsigned short;
using i64 = long;
using u32x3 = u32 __attribute__((ext_vector_type(3)));
using f32x2 = float __attribute__((ext_vector_type(2)));

extern __shared__ char memory[] __attribute__((aligned(16)));

#define ATOMIC(name, place, scope) \
    __hip_atomic_##name(place + 1, x, __ATOMIC_RELAXED, scope); \
    x = __hip_atomic_##name(place + 2, x, __ATOMIC_RELAXED, scope);
#define IN_BOTH(name) \
    ATOMIC(name, global, __HIP_MEMORY_SCOPE_AGENT) \
    ATOMIC(name, shared, __HIP_MEMORY_SCOPE_WORKGROUP)
#define ATOMICS(T, operations) \
    KERNEL atomics_##T(T *uniform, T **each) { \
        T *global = (T *)(__attribute__((address_space(1))) T *)(u64)each[local_x()], *shared = (T *)memory + local_x(); \
        T x = uniform[local_x()]; \
        operations global = uniform + local_x(); \
        operations *global = x; \
    }
#define ON_FLOATS IN_BOTH(fetch_add) IN_BOTH(fetch_min) IN_BOTH(fetch_max) IN_BOTH(exchange)
#define ON_INTEGERS ON_FLOATS IN_BOTH(fetch_sub) IN_BOTH(fetch_and) IN_BOTH(fetch_or) IN_BOTH(fetch_xor)
ATOMICS(u32, ON_INTEGERS)
ATOMICS(int, ON_INTEGERS)
ATOMICS(u64, ON_INTEGERS)
ATOMICS(i64, ON_INTEGERS)
#pragma clang diagnostic ignored "-Wunknown-attributes"
ATOMICS(float, [[clang::atomic(no_remote_memory, no_fine_grained_memory, ignore_denormal_mode)]] { ON_FLOATS })
ATOMICS(double, [[clang::atomic(no_remote_memory, no_fine_grained_memory)]] { ON_FLOATS })

#define ACCESSES(T, Wide) \
    KERNEL accesses_##T(const T *__restrict from, T *__restrict to, Wide *__restrict wide) { \
        u32 i = local_x(); \
        ((T *)memory)[i] = (to + i)[-4] = (from + i)[-3]; \
        group_barrier(); \
        wide[i] = ((T *)memory)[i ^ 1]; \
        wide[i + 1024] = from[i]; \
    }
ACCESSES(u8, int)
ACCESSES(i8, int)
ACCESSES(u16, int)
ACCESSES(i16, int)
ACCESSES(u32x3, u32x3)

KERNEL scalars(const u32 *__restrict table, u32 *__restrict out, u32 a, u32 b, int c) {
    const u32 *entry = (const u32 *)((const char *)table + a);
    u32 results[] = {entry[0], entry[5], (a << 1) + b, (b << 2) + a, (a << 3) + c, (c << 4) + b, (a ^ b) * 1000,
                     u32(i64(c) * int(a) >> 32), c > 1000 ? a : b, group_x(), 0};
    for (u32 i = 0; i < 11; i++) out[64 * i + local_x()] = results[i];
}

KERNEL integers(u32 *values, i64 *wide) {
    u32 i = local_x(), a = values[i], b = values[i + 64], c = values[i + 128];
    values[i] = __builtin_elementwise_max(__builtin_elementwise_max(a, b), c);
    values[i + 64] = __builtin_elementwise_min(__builtin_elementwise_min(a, b), c);
    values[i + 256] = __builtin_elementwise_max(__builtin_elementwise_max(int(a), int(b)), int(c));
    values[i + 320] = __builtin_elementwise_min(__builtin_elementwise_min(int(a), int(b)), int(c));
    values[i + 128] = (a + b) << 3;
    values[i + 192] = __builtin_amdgcn_ds_bpermute((a + 2) << 2, b);
    wide[i] += i64(int(a)) * int(b);
    wide[i + 64] = (wide[i + 64] < 1000000) + (u64(wide[i + 128]) < 1000000);
}

KERNEL floats(float *single, double *twice, f32x2 *pairs) {
    u32 i = local_x();
    float x = single[i], y = single[i + 64];
    int exponents[2];
    single[i] = __builtin_frexpf(x, exponents) + __builtin_log2f(x) + __builtin_amdgcn_sinf(x) + __builtin_amdgcn_cosf(y);
    single[i + 64] = y < 1 ? __builtin_fabsf(x) : y;
    twice[i] = __builtin_frexp(twice[i], exponents + 1) + exponents[0] + exponents[1];
    pairs[i] = pairs[i] * 2.0f;
    pairs[i + 64] = pairs[i + 64] + pairs[i + 128].yx;
}

#define BRANCH(T, name, test) \
    KERNEL name##_##T(T *values) { \
        T a = values[local_x()], b = values[local_x() + 64]; \
        if (test) values[local_x() + 128] = a; \
        group_barrier(); \
    }
#define BRANCHES(T) \
    BRANCH(T, less, a < b) BRANCH(T, at_most, a <= b) BRANCH(T, greater, a > b) BRANCH(T, at_least, a >= b) \
    BRANCH(T, equal, a == b) BRANCH(T, unequal, a != b) BRANCH(T, not_less, !(a < b)) BRANCH(T, not_greater, !(a > b)) \
    BRANCH(T, not_at_least, !(a >= b)) BRANCH(T, not_at_most, !(a <= b))
BRANCHES(u32)
BRANCHES(int)
BRANCHES(u64)
BRANCHES(i64)
BRANCHES(float)
BRANCHES(double)

// These hold more than the registers do.
#define SPILLS(words, count, group) \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(group, group))) \
    void spills_##words##_##group(u32 __attribute__((ext_vector_type(words))) *values) { \
        __typeof__(*values) held[count]; \
        _Pragma("unroll") for (u32 i = 0; i < count; i++) held[i] = values[local_x() + 64 * i]; \
        group_barrier(); \
        _Pragma("unroll") for (u32 i = 0; i < count; i++) values[local_x() + 64 * i] = held[count - 1 - i]; \
    }
SPILLS(1, 200, 1024)
SPILLS(2, 100, 1024)
SPILLS(3, 70, 1024)
SPILLS(4, 50, 1024)
SPILLS(4, 70, 256)
