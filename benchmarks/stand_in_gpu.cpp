// A ggml back end of GPUs that are not there, so that a CPU build of llama.cpp places and sizes a
// model as it would on real ones. Memory is the host's, and the CPU does the arithmetic.
// STAND_IN_MIB lists each GPU's memory, as in 24000,12000. llama_cpp_memory.py builds and loads it.

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <sstream>
#include <string>

#include "ggml-backend-impl.h"

namespace {

// As in llama.cpp's CUDA back end.
constexpr size_t ALIGNMENT = 128;
constexpr int64_t ROW_PADDING = 512;
constexpr int64_t LEAST_BATCH_TO_BORROW = 32;

struct Gpu {
    std::string name;
    size_t total_bytes, used_bytes;
    ggml_backend_device device;
    ggml_backend_buffer_type buffer_type;
};

std::deque<Gpu> gpus;

Gpu &gpu_of(ggml_backend_dev_t device) { return *static_cast<Gpu *>(device->context); }

ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
    Gpu &gpu = gpu_of(type->device);
    if (gpu.used_bytes + size > gpu.total_bytes) return nullptr;
    gpu.used_bytes += size;
    ggml_backend_buffer_i calls{};
    calls.get_base = [](auto buffer) { return buffer->context; };
    calls.free_buffer = [](auto buffer) {
        gpu_of(buffer->buft->device).used_bytes -= buffer->size;
        munmap(buffer->context, buffer->size);
    };
    calls.memset_tensor = [](auto, auto tensor, auto value, auto offset, auto size) {
        memset(static_cast<char *>(tensor->data) + offset, value, size);
    };
    calls.set_tensor = [](auto, auto tensor, auto data, auto offset, auto size) {
        memcpy(static_cast<char *>(tensor->data) + offset, data, size);
    };
    calls.get_tensor = [](auto, auto tensor, auto data, auto offset, auto size) {
        memcpy(data, static_cast<char *>(tensor->data) + offset, size);
    };
    calls.clear = [](auto buffer, auto value) { memset(buffer->context, value, buffer->size); };
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    return ggml_backend_buffer_init(type, calls, data, size);
}

size_t padded_size(ggml_backend_buffer_type_t, const ggml_tensor *tensor) {
    int64_t spare = ggml_is_quantized(tensor->type) ? tensor->ne[0] % ROW_PADDING : 0;
    return ggml_nbytes(tensor) + (spare ? ggml_row_size(tensor->type, ROW_PADDING - spare) : 0);
}

bool borrows(ggml_backend_dev_t, const ggml_tensor *op) {
    if (op->op == GGML_OP_GET_ROWS) return false;
    if (op->op == GGML_OP_MUL_MAT) return op->ne[1] >= LEAST_BATCH_TO_BORROW;
    bool is_by_token = op->op == GGML_OP_MUL_MAT_ID || op->op == GGML_OP_ROPE;
    return (is_by_token ? op->ne[2] : ggml_nrows(op)) >= LEAST_BATCH_TO_BORROW;
}

ggml_backend_t start(ggml_backend_dev_t device, const char *) {
    static ggml_guid guid = {'s', 't', 'a', 'n', 'd', '-', 'i', 'n'};
    ggml_backend_i calls{};
    calls.get_name = [](auto backend) { return gpu_of(backend->device).name.c_str(); };
    calls.free = [](auto backend) { delete backend; };
    calls.graph_compute = [](auto backend, auto graph) {
        return ggml_backend_graph_compute(static_cast<ggml_backend_t>(backend->context), graph);
    };
    calls.event_record = calls.event_wait = [](auto, auto) {};
    auto cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr);
    return new ggml_backend{&guid, calls, device, cpu};
}

void add_gpu(ggml_backend_reg_t registry, size_t total_bytes) {
    Gpu &gpu = gpus.emplace_back(Gpu{"GPU" + std::to_string(gpus.size()), total_bytes});
    gpu.device = {{}, registry, &gpu};
    gpu.buffer_type = {{}, &gpu.device, nullptr};

    auto &type = gpu.buffer_type.iface;
    type.get_name = [](auto type) { return gpu_of(type->device).name.c_str(); };
    type.alloc_buffer = allocate;
    type.get_alignment = [](auto) { return ALIGNMENT; };
    type.get_alloc_size = padded_size;

    auto &calls = gpu.device.iface;
    calls.get_name = calls.get_description = [](auto one) { return gpu_of(one).name.c_str(); };
    calls.get_memory = [](auto device, auto free, auto total) {
        *total = gpu_of(device).total_bytes;
        *free = *total - gpu_of(device).used_bytes;
    };
    calls.get_type = [](auto) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
    calls.get_props = [](auto device, auto props) {
        props->name = props->description = gpu_of(device).name.c_str();
        props->type = GGML_BACKEND_DEVICE_TYPE_GPU;
        ggml_backend_dev_memory(device, &props->memory_free, &props->memory_total);
        props->caps.async = props->caps.events = true;  // Pipelining asks for both.
    };
    calls.init_backend = start;
    calls.get_buffer_type = [](auto device) { return &gpu_of(device).buffer_type; };
    calls.supports_op = [](auto, auto) { return true; };
    calls.supports_buft = [](auto device, auto type) { return type->device == device; };
    calls.offload_op = borrows;
}

// A build with its back ends linked in looks for no others, so this is loaded by LD_PRELOAD.
const bool IS_REGISTERED = [] {
    static ggml_backend_reg registry{GGML_BACKEND_API_VERSION};
    registry.iface.get_name = [](auto) { return "stand-in"; };
    registry.iface.get_device_count = [](auto) { return gpus.size(); };
    registry.iface.get_device = [](auto, auto index) { return &gpus[index].device; };
    std::istringstream sizes(getenv("STAND_IN_MIB"));
    for (std::string mib; getline(sizes, mib, ',');) add_gpu(&registry, stoull(mib) << 20);
    ggml_backend_register(&registry);
    // A GPU build has no BLAS back end, whose presence would turn pipelining off.
    if (auto blas = ggml_backend_reg_by_name("BLAS")) ggml_backend_unload(blas);
    return true;
}();

}  // namespace
