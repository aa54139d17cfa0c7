/* Launches saxpy from a code object, through the header that `cargo wavesmith build --emit hsaco,header` wrote.
 *
 *     cc -D__HIP_PLATFORM_AMD__ -include my_kernels.gfx906.h launch.c -lamdhip64 -o launch
 *     ./launch my_kernels.gfx906.hsaco
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) \
    if (!(condition)) return fprintf(stderr, "failed: %s\n", #condition), EXIT_FAILURE

int main(int argc, char **argv) {
    float a = 2, x[3] = {1, 2, 3}, y[3] = {10, 20, 30};
    void *device_x, *device_y;
    hipModule_t module;
    char message[512];
    REQUIRE(argc == 2 && hipModuleLoad(&module, argv[1]) == hipSuccess);
    REQUIRE(hipMalloc(&device_x, sizeof x) == hipSuccess && hipMemcpyHtoD(device_x, x, sizeof x) == hipSuccess);
    REQUIRE(hipMalloc(&device_y, sizeof y) == hipSuccess && hipMemcpyHtoD(device_y, y, sizeof y) == hipSuccess);

    dim3 groups = {1, 1, 1}, group_size = {256, 1, 1};
    my_kernels_saxpy_arguments arguments = {0, device_x, 3, device_y, 3};
    memcpy(&arguments.a0_a, &a, sizeof a);
    REQUIRE(my_kernels_saxpy_launch(module, groups, group_size, NULL, arguments) == hipSuccess);
    REQUIRE(my_kernels_check_panic(module, message, sizeof message) == hipSuccess);
    REQUIRE(hipMemcpyDtoH(y, device_y, sizeof y) == hipSuccess);
    printf("%g %g %g\n", y[0], y[1], y[2]);
    REQUIRE(y[0] == 12 && y[1] == 24 && y[2] == 36);

    dim3 no_groups = {0, 1, 1};
    REQUIRE(my_kernels_saxpy_launch(module, no_groups, group_size, NULL, arguments) == hipSuccess);

    /* With x shorter than y, the last work-item panics. */
    arguments.a2_x_len = 2;
    REQUIRE(my_kernels_saxpy_launch(module, groups, group_size, NULL, arguments) == hipSuccess);
    REQUIRE(my_kernels_check_panic(module, message, sizeof message) == hipErrorAssert);
    puts(message);
    REQUIRE(strstr(message, "(2, 0, 0): index out of bounds: the len is 2 but the index is 2"));
    REQUIRE(my_kernels_check_panic(module, message, sizeof message) == hipSuccess);
    return EXIT_SUCCESS;
}
