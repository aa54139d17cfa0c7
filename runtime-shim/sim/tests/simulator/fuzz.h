// What the random kernels of fuzz.rs are made of. Nothing here is undefined or depends on the processor.
#ifdef __HIP__
#define FN __attribute__((device, always_inline)) static inline
#define IS_STAGE(n) true
#define END_STAGE(n) __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup")
#define KERNEL(name, f) \
    extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, ITEMS))) void name(const u64 *__restrict in, u64 *__restrict out) { \
        __attribute__((shared)) u64 shared[ITEMS], tally[ITEMS]; \
        f(in, out, shared, tally, __builtin_amdgcn_workitem_id_x(), 0); \
    }
#else
#define FN static inline
#define IS_STAGE(n) stage == n
#define END_STAGE(n) if (stage == n) return
#endif
#define PARAMETERS const u64 *__restrict in, u64 *__restrict out, u64 *shared, u64 *tally, u32 t, u32 stage
#define ATOMIC(operation, cell, value) __scoped_atomic_fetch_##operation(cell, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long;
using i64 = long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
#define T1 template <class T> FN T

template <class T> constexpr bool is_float = (T)0.5 != 0;
template <class T> constexpr int bits = 8 * sizeof(T);

// One NaN, since processors differ in the signs and payloads that they make.
T1 tidy(T a) { if constexpr (is_float<T>) return a != a ? (T)__builtin_nan("") : a; else return a; }
T1 from_bits(u64 word) { T a; __builtin_memcpy(&a, &word, sizeof a); return tidy(a); }
template <class T> FN u64 to_bits(T a) { u64 word = 0; __builtin_memcpy(&word, &a, sizeof a); return a != a ? 1 : word; }
// Each size has other indices, or clang 22 may add one address to another in a scalar load whose terms are not aligned.
template <class T> FN T element(const u64 *in, u32 index) { return tidy(((const T *)in)[(index ^ sizeof(T)) % ITEMS]); }
// Not `tidy`, which clang drops after a square root.
template <class T> FN void put(u64 *word, u32 index, T a) { ((T *)word)[index % (8 / sizeof a)] = a != a ? 0 : a; }

template <class T, class S> FN T convert(S a) {
    if constexpr (is_float<S> && !is_float<T>) return a > ((T)-1 < 0 ? -(f64)(1ul << (bits<T> - 1)) : 0.0) && a < (f64)(1ul << (bits<T> - 1)) ? (T)a : 0;
    // clang 22 can forget that a power of two overflows an f16.
    else if constexpr (is_float<T> && sizeof(T) == 2 && !is_float<S>) return (T)(f32)(a % 65000);
    // clang 22 turns the narrowing of a product into a multiply-add with +0, which loses the sign of -0.
    else if constexpr (is_float<T> && sizeof(T) == 2) return a == 0 ? from_bits<T>(to_bits(a) >> (bits<S> - 16)) : (T)a;
    else return (T)a;
}

T1 add(T a, T b) { return a + b; }
// clang 22 can turn 0 - b into -b, which is wrong for a zero.
T1 subtract(T a, T b) { return is_float<T> && a == 0 ? b : a - b; }
T1 multiply(T a, T b) { return a * b; }
T1 negate(T a, T) { return -a; }
T1 divide(T a, T b) { return is_float<T> || (b != 0 && b != (T)-1) ? a / b : a; }
T1 least(T a, T b) { return a < b ? a : b; }
T1 most(T a, T b) { return a > b ? a : b; }

T1 modulo(T a, T b) { return b != 0 && b != (T)-1 ? a % b : a; }
T1 both(T a, T b) { return a & b; }
T1 either(T a, T b) { return a | b; }
T1 differ(T a, T b) { return a ^ b; }
T1 without(T a, T b) { return a & ~b; }
T1 left(T a, T b) { return (u64)a << (b & (bits<T> - 1)); }
T1 right(T a, T b) { return a >> (b & (bits<T> - 1)); }
T1 rotate(T a, T b) { return sizeof a == 8 ? __builtin_rotateleft64(a, b) : __builtin_rotateleft32(a, b); }
T1 high_product(T a, T b) { return (unsigned __int128)a * b >> bits<T>; }
T1 product24(T a, T b) { return ((i32)a << 8 >> 8) * (b & 0x7fffff); }
T1 saturating_add(T a, T b) { return __builtin_elementwise_add_sat(a, b); }
T1 saturating_subtract(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }
T1 ones(T a, T b) { return __builtin_popcountl(to_bits(a)) + b; }
T1 leading(T a, T b) { return a ? sizeof a == 8 ? __builtin_clzl(a) : __builtin_clz(a) : b; }
T1 trailing(T a, T b) { return a ? __builtin_ctzl(a) : b; }
T1 reverse(T a, T) { return __builtin_bitreverse64(a) >> (64 - bits<T>); }
T1 swap_bytes(T a, T) { return __builtin_bswap64(a) >> (64 - bits<T>); }

T1 magnitude(T a, T) { return __builtin_elementwise_abs(a); }
T1 root(T a, T) { return __builtin_elementwise_sqrt(a); }
T1 down(T a, T) { return __builtin_elementwise_floor(a); }
T1 up(T a, T) { return __builtin_elementwise_ceil(a); }
T1 inward(T a, T) { return __builtin_elementwise_trunc(a); }
T1 nearest(T a, T) { return __builtin_elementwise_rint(a); }
T1 with_sign(T a, T b) { return b == b ? __builtin_elementwise_copysign(a, b) : a; }
T1 least_number(T a, T b) { return __builtin_elementwise_min(a, b) + (T)0; }
T1 most_number(T a, T b) { return __builtin_elementwise_max(a, b) + (T)0; }
T1 fuse(T a, T b) { if constexpr (sizeof a == 2) return a; else return __builtin_elementwise_fma(a, b, a); }
T1 if_normal(T a, T b) { return __builtin_isnormal(a) ? a : b; }

// These become packed instructions, and indexed registers.
T1 paired(T a, T b) {
    using Pair = T __attribute__((ext_vector_type(2)));
    Pair p = {a, b}, q = p * p.yx + (Pair){b, 1} - p;
    return a < b ? q.x : q.y;
}
T1 indexed(T a, T b) {
    using Row = T __attribute__((ext_vector_type(16)));
    Row row = {a, b, 2, 3, 4, b, 6, 7, a, 9, 10, 11, b, 13, 14, a};
    row[to_bits(a) % 16] = b;
    return row[to_bits(b) % 16];
}
