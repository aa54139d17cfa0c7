#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

struct alignas(16) State { float at[16]; };
struct Selection { State b, c; };

KERNEL selective_scan(const f16 *__restrict x, u64, u64 x_tokens, u64 x_channels, const f16 *__restrict delta, u64, u64, u64,
                      IN_2D(Selection, selections), IN(State, a), IN(float, d), f16 *__restrict y, u64, u64, u64) {
    #pragma clang fp contract(fast)
    u32 channel = global_x(), tokens = x_tokens, channels = x_channels;
    if (channel >= channels) return;
    u64 start = (u64)group_y() * tokens;
    x += start * channels, delta += start * channels, y += start * channels, selections += start;
    float rates[16], state[16] = {}, skip = d[channel];
    #pragma unroll
    for (int n = 0; n < 16; n++) rates[n] = a[channel].at[n] * 0x1.715476p+0f;
    for (u32 token = 0; token < tokens; token++) {
        u32 at = token * channels + channel;
        float input = x[at], raw = delta[at], output = skip * input;
        float step = raw > 20.0f ? raw : fast_log(1.0f + fast_exp(raw));
        #pragma unroll
        for (int n = 0; n < 16; n++) {
            state[n] = __builtin_amdgcn_exp2f(step * rates[n]) * state[n] + step * input * selections[token].b.at[n];
            output += state[n] * selections[token].c.at[n];
        }
        y[at] = output;
    }
}
