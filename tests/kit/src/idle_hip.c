/* A HIP library with two GPUs, each a PROCESSOR, that run nothing. It lists the calls that it gets. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUT_OF_MEMORY = 2, NOT_READY = 600, TIMED_OUT = 702, MOST = 1 << 16 };

/* What a test sets. */
_Atomic uint64_t version = 70200000, total_bytes = 1 << 30;
_Atomic uint64_t is_listing;
_Atomic uint64_t is_busy;         /* No event has happened when it is asked about. */
_Atomic uint64_t is_stuck;        /* A wait for a stream lasts until this is 0, or fails after 20 seconds. */
_Atomic uint64_t next_launch_panics;

/* What a test reads. */
const char *calls[MOST];
_Atomic uint64_t call_count, waiters, used_bytes, last_error;
uint64_t launches;

static int note(const char *name) {
    if (is_listing) calls[call_count++ % MOST] = name;
    return 0;
}
#define NOTE note(__func__)
#define IDLE(name) int name() { return NOTE; }
#define CREATES(name) int name(uintptr_t *out) { static _Atomic uintptr_t next; *out = next += 1 << 20; return NOTE; }

const char *hipGetErrorName() { return "hipError"; }
const char *hipGetErrorString() { return "an error"; }
int hipGetLastError() { int error = last_error; last_error = 0; return error; }
int hipRuntimeGetVersion(int *out) { *out = version; return 0; }
int hipGetDeviceCount(int *count) { *count = 2; return 0; }
int hipGetDevicePropertiesR0600(char *properties) {
    strcpy(properties, "an idle HIP");
    strcpy(properties + 1160, PROCESSOR);
    return 0;
}
int hipDeviceGetAttribute(int *out, int attribute) { *out = attribute == 63 ? 60 : 0; return 0; }

/* Device memory has addresses and no contents. Modules and pinned memory are the host's. */
#define DEVICE ((uintptr_t)1 << 60)
static size_t sizes[MOST];
int hipMalloc(uintptr_t *out, size_t size) {
    static _Atomic uintptr_t next;
    NOTE;
    if (used_bytes + size > total_bytes) return last_error = OUT_OF_MEMORY;
    uintptr_t index = next++ % MOST;
    used_bytes += sizes[index] = size;
    *out = DEVICE | index << 40;
    return 0;
}
int hipFree(uintptr_t address) { used_bytes -= sizes[(address ^ DEVICE) >> 40]; return NOTE; }
int hipMemGetInfo(size_t *free, size_t *total) { *free = total_bytes - used_bytes; *total = total_bytes; return NOTE; }
int hipHostMalloc(void **out, size_t size) { *out = aligned_alloc(4096, (size + 4095) & -4096); return NOTE; }
int hipHostFree(void *memory) { free(memory); return NOTE; }
int hipMemcpyAsync(void *to, const void *from, size_t size) {
    if (!(((uintptr_t)to | (uintptr_t)from) & DEVICE)) memcpy(to, from, size);
    return NOTE;
}

struct Module { uint32_t panic[8]; uint32_t *panic_flag; char print[1 << 20]; };
int hipModuleLoadData(struct Module **out) { *out = calloc(1, sizeof **out); return NOTE; }
int hipModuleUnload(struct Module *module) { free(module); return NOTE; }
int hipModuleGetFunction(struct Module **out, struct Module *module) { *out = module; return NOTE; }
int hipModuleGetGlobal(void **out, size_t *size, struct Module *module, const char *name) {
    if (!strcmp(name, "__wavesmith_panic")) *out = module->panic;
    else if (!strcmp(name, "__wavesmith_panic_flag")) *out = &module->panic_flag;
    else *out = module->print;
    return NOTE;
}

static void run(struct Module *module) {
    if (!next_launch_panics) return;
    next_launch_panics = 0;
    module->panic[0] = 1;
    if (module->panic_flag) *module->panic_flag = 1;
}
int hipModuleLaunchKernel(struct Module *module) { launches++; run(module); return NOTE; }

/* A graph is the module of its last kernel. */
struct KernelNode { uint32_t group_size[3]; void *extra; struct Module *function; };
int hipGraphCreate(struct Module ***out) { *out = calloc(1, sizeof **out); return NOTE; }
int hipGraphDestroy(struct Module **graph) { free(graph); return NOTE; }
int hipGraphAddKernelNode(void **out, struct Module **graph, void *after, size_t count, struct KernelNode *node) {
    *graph = node->function;
    return NOTE;
}
int hipGraphInstantiate(struct Module **out, struct Module **graph) { *out = *graph; return NOTE; }
int hipGraphLaunch(struct Module *module) { run(module); return NOTE; }

int hipEventQuery() { NOTE; return is_busy ? NOT_READY : 0; }
int hipStreamSynchronize() {
    waiters++;
    for (int milliseconds = 0; is_stuck && milliseconds < 20000; milliseconds++) usleep(1000);
    waiters--;
    NOTE;
    return is_stuck ? TIMED_OUT : 0;
}

CREATES(hipStreamCreateWithFlags) CREATES(hipEventCreate) CREATES(hipCreateTextureObject)

IDLE(hipInit) IDLE(hipSetDevice) IDLE(hipDeviceSynchronize) IDLE(hipMemsetAsync) IDLE(hipMemsetD32Async)
IDLE(hipMemcpyPeerAsync) IDLE(hipStreamDestroy) IDLE(hipStreamWaitEvent) IDLE(hipEventDestroy) IDLE(hipEventRecord)
IDLE(hipEventSynchronize) IDLE(hipEventElapsedTime) IDLE(hipDestroyTextureObject) IDLE(hipGraphAddMemsetNode)
IDLE(hipGraphAddMemcpyNode1D) IDLE(hipGraphExecDestroy)
