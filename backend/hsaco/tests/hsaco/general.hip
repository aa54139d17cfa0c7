// General compute code over every scalar type, with uniform and per-lane operands, for the decoder to meet.
#define DEVICE __attribute__((device)) static inline
#define KERNEL __attribute__((global)) void
#define GLOBAL __attribute__((address_space(1)))
#define LANE __builtin_amdgcn_workitem_id_x()

template <class T> DEVICE void arithmetic(volatile GLOBAL T *out, T a, T b, T c) {
    *out = a + b, *out = a - b, *out = a * b + c, *out = a / b, *out = a * 1000 - 77, *out = a < b ? c : -a;
    *out = __builtin_elementwise_min(__builtin_elementwise_max(a, b), c);
    *out = (T)(float)a + (T)(double)b + (T)(_Float16)c, *out = (T)((long)a >> 3) + (T)((unsigned)b / 7);
    for (T i = a; i != b && i <= c; i += 3) *out = i;
}

template <class T> DEVICE void integer(T *out, T a, T b, T c) {
    volatile GLOBAL T *each = (GLOBAL T *)out;
    arithmetic(each, a, b, c);
    *each = a % b, *each = a << (b & 7), *each = a >> (c & 7), *each = (a & b) | (~a & c), *each = a ^ b ^ c;
    *each = __builtin_elementwise_popcount(a) + __builtin_clzl(b) + __builtin_ctzl(c) + __builtin_bswap32(a);
    *each = __builtin_elementwise_bitreverse(a), *each = __builtin_elementwise_add_sat(a, b);
}

template <class T> DEVICE void real(T *out, T a, T b, T c) {
    volatile GLOBAL T *each = (GLOBAL T *)out;
    arithmetic(each, a, b, c);
    *each = __builtin_elementwise_fma(-a, __builtin_elementwise_abs(b), c), *each = __builtin_elementwise_sqrt(a);
    *each = __builtin_elementwise_floor(a) + __builtin_elementwise_round(b) + __builtin_elementwise_ceil(c);
    *each = __builtin_elementwise_copysign(a, b), *each = __builtin_isinf(a) ? b : c;
}

template <class T> DEVICE void packed(T *out, T a, T b, T c) {
    typedef T Pair __attribute__((ext_vector_type(2)));
    Pair *pairs = (Pair *)out + LANE;
    pairs[0] = pairs[1] * pairs[2].yx - Pair{a, b} + c;
}

template <class T> DEVICE void atomic(T *out, T a, T b, T c) {
    __attribute__((shared)) T shared[64];
#pragma unroll
    for (int local = 0; local < 2; local++) {
        T *place = local ? shared + LANE : out + LANE;
        a = __scoped_atomic_fetch_add(place, a, __ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE);
        b = __scoped_atomic_fetch_max(place, b, __ATOMIC_SEQ_CST, __MEMORY_SCOPE_WRKGRP);
        __atomic_compare_exchange(place, &a, &c, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        __builtin_nontemporal_store(a + b, out);
    }
}

#define TEST(body, T, name)                                                                    \
    KERNEL body##_##name(T *out, T a, T b, T c) {                                              \
        body<T>(out, a, b, c);                                                                 \
        body<T>(out + LANE, out[LANE + 1], out[LANE + 9], out[LANE + 200]);                    \
    }
TEST(integer, signed char, i8) TEST(integer, unsigned char, u8) TEST(integer, short, i16)
TEST(integer, unsigned short, u16) TEST(integer, int, i32) TEST(integer, unsigned, u32)
TEST(integer, long, i64) TEST(integer, unsigned long, u64)
TEST(real, _Float16, f16) TEST(real, float, f32) TEST(real, double, f64)
TEST(packed, short, i16) TEST(packed, _Float16, f16) TEST(packed, float, f32)
TEST(atomic, int, i32) TEST(atomic, unsigned long, u64) TEST(atomic, float, f32) TEST(atomic, double, f64)
