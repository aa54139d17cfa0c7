#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

struct Moments { float mean, inverse_deviation; };

DEVICE float sum_of(float8 v) { return v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7]; }

KERNEL layer_norm_backward(IN_2D(bfloat8, x), IN_2D(bfloat8, dy), IN(bfloat8, gain), IN(Moments, moments),
                           OUT_2D(bfloat8, dx)) {
    __shared__ float partial[2][32];
    u32 columns = x_columns;
    u64 start = (u64)group_x() * columns;
    x += start, dy += start, dx += start;
    Moments m = moments[group_x()];
    float gradients = 0.0f, products = 0.0f;
    for (u32 i = local_x(); i < columns; i += 256) {
        float8 normalised = (widen(x[i]) - m.mean) * m.inverse_deviation, gradient = widen(dy[i]) * widen(gain[i]);
        gradients += sum_of(gradient);
        products += sum_of(gradient * normalised);
    }
    auto add = [](float a, float b) { return a + b; };
    float mean_gradient = group_reduce(gradients, 0.0f, partial[0], add) / (8 * columns);
    float mean_product = group_reduce(products, 0.0f, partial[1], add) / (8 * columns);
    for (u32 i = local_x(); i < columns; i += 256) {
        float8 normalised = (widen(x[i]) - m.mean) * m.inverse_deviation, gradient = widen(dy[i]) * widen(gain[i]);
        dx[i] = __builtin_convertvector((gradient - mean_gradient - normalised * mean_product) * m.inverse_deviation, bfloat8);
    }
}
