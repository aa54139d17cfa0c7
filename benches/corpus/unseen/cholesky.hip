#define GROUP_X 256
#define GROUP_Y 1
#include "library.h"

KERNEL cholesky(IN_2D(double, matrices), OUT_2D(double, vectors)) {
    constexpr int N = 6;
    u32 system = global_x(), systems = vectors_columns;
    if (system >= systems) return;
    double lower[N][N], x[N];
    #pragma unroll
    for (int i = 0; i < N; i++) {
        #pragma unroll
        for (int j = 0; j <= i; j++) {
            double rest = matrices[(i * (i + 1) / 2 + j) * systems + system];
            #pragma unroll
            for (int k = 0; k < j; k++) rest -= lower[i][k] * lower[j][k];
            lower[i][j] = i == j ? 1.0 / __builtin_sqrt(rest) : rest * lower[j][j];
        }
    }
    #pragma unroll
    for (int i = 0; i < N; i++) {
        x[i] = vectors[i * systems + system];
        #pragma unroll
        for (int k = 0; k < i; k++) x[i] -= lower[i][k] * x[k];
        x[i] *= lower[i][i];
    }
    #pragma unroll
    for (int i = N - 1; i >= 0; i--) {
        #pragma unroll
        for (int k = i + 1; k < N; k++) x[i] -= lower[k][i] * x[k];
        x[i] *= lower[i][i];
    }
    #pragma unroll
    for (int i = 0; i < N; i++) vectors[i * systems + system] = x[i];
}
