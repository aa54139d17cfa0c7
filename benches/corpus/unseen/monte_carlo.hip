#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

struct Contract { float spot, strike, drift, volatility; u32 days; };

DEVICE float uniform(uint4 &state) {
    #pragma clang fp contract(fast)
    u32 a = state.x, b = state.y, c = state.z, d = state.w;
    state = uint4{a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 9), __builtin_rotateleft32(b ^ d, 11)};
    return ((a + d) >> 8) * 0x1p-24f;
}

KERNEL monte_carlo(OUT(uint4, generators), OUT(float, payoffs), Contract option) {
    #pragma clang fp contract(fast)
    u32 i = global_x();
    if (i >= generators_len) return;
    uint4 state = generators[i];
    float price = option.spot, sum = 0.0f;
    for (u32 pair = 0; pair < option.days / 2; pair++) {
        float radius = __builtin_amdgcn_sqrtf(-2.0f * fast_log(1.0f - uniform(state)));
        float angle = 6.28318531f * uniform(state);
        price *= fast_exp(option.drift + option.volatility * (radius * fast_cos(angle)));
        sum += price;
        price *= fast_exp(option.drift + option.volatility * (radius * fast_sin(angle)));
        sum += price;
    }
    payoffs[i] = __builtin_fmaxf(sum / option.days - option.strike, 0.0f);
    generators[i] = state;
}
