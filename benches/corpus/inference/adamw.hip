#include "../common.h"

struct Settings { float rate, beta1, beta2, unbias1, unbias2, epsilon, decay; };

KERNEL adamw(OUT(bfloat4, weights), IN(bfloat4, gradients), OUT(float4, means), OUT(float4, squares), Settings s) {
    for (u64 i = global_x(); i < weights_len; i += group_count_x() * GROUP_X) {
        float4 gradient = __builtin_convertvector(gradients[i], float4);
        float4 weight = __builtin_convertvector(weights[i], float4);
        float4 mean = s.beta1 * means[i] + (1.0f - s.beta1) * gradient;
        float4 square = s.beta2 * squares[i] + (1.0f - s.beta2) * gradient * gradient;
        means[i] = mean;
        squares[i] = square;
        #pragma unroll
        for (int j = 0; j < 4; j++) {
            float step = mean[j] * s.unbias1 / (__builtin_sqrtf(square[j] * s.unbias2) + s.epsilon);
            weight[j] -= s.rate * (step + s.decay * weight[j]);
        }
        weights[i] = __builtin_convertvector(weight, bfloat4);
    }
}
