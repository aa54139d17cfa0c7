#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

// Four numbers as OCP's E4M3, rounded to nearest even. What is too great saturates, and a NaN stays one.
DEVICE u32 to_e4m3(float4 x) {
#if defined(__GFX12__) || defined(__gfx950__)
    #pragma unroll
    for (int j = 0; j < 4; j++) x[j] = x[j] != x[j] ? x[j] : __builtin_amdgcn_fmed3f(x[j], -448.0f, 448.0f);
    return __builtin_amdgcn_cvt_pk_fp8_f32(x.z, x.w, __builtin_amdgcn_cvt_pk_fp8_f32(x.x, x.y, 0, false), true);
#else
    u32 word = 0;
    #pragma unroll
    for (int j = 0; j < 4; j++) {
        float value = x[j], magnitude = __builtin_fminf(__builtin_fabsf(value), 448.0f);
        u32 bits = __builtin_bit_cast(u32, magnitude);
        u32 normal = (bits - (120 << 23) + 0x7FFFF + (bits >> 20 & 1)) >> 20;
        // The last place of this sum is the least subnormal.
        u32 subnormal = __builtin_bit_cast(u32, magnitude + 0x1p14f);
        u32 code = value != value ? 0x7F : magnitude < 0x1p-6f ? subnormal : normal;
        word |= ((code & 0x7F) | (__builtin_bit_cast(u32, value) >> 24 & 0x80)) << 8 * j;
    }
    return word;
#endif
}

KERNEL quantise_fp8(IN(bfloat8, x), OUT(uint2, codes), OUT(float, scales)) {
    u32 i = global_x();
    if (i >= x_len) return;
    float8 values = widen(x[i]);
    float greatest = 1e-10f;
    #pragma unroll
    for (int j = 0; j < 8; j++) greatest = __builtin_fmaxf(greatest, __builtin_fabsf(values[j]));
    float scale = reduce_16(greatest, [](float a, float b) { return __builtin_fmaxf(a, b); }) / 448.0f;
    values *= 1.0f / scale;
    codes[i] = uint2{to_e4m3(values.lo), to_e4m3(values.hi)};
    if (i % 16 == 0) scales[i / 16] = scale;
}
