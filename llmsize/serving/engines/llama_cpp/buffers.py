"""Each device's compute buffer.

`sched_reserve` (src/llama-context.cpp) lays out one micro-batch against a full cache, and reuses
memory as tensors die, so the fullest point decides.
"""

from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.hardware.devices import Gpu
from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.roles import Role
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding, Share
from llmsize.serving.engines.llama_cpp.caches import cells
from llmsize.serving.engines.llama_cpp.constants import llama_cpp_constants
from llmsize.serving.engines.llama_cpp.placement import Offload

_FLOAT_BYTES = 4
# The attention mask is built in fp32 and cast to fp16.
_MASK_BYTES = 4 + 2
# Pipelining keeps four copies of each input: the fp32 mask on the first GPU, the fp16 one after it.
_PIPELINE_COPIES = 4
_PIPELINED_MASK_BYTES_FIRST = _PIPELINE_COPIES * 4 + 2
_PIPELINED_MASK_BYTES_LATER = _PIPELINE_COPIES * 2
# The share of its usual buffer that is alive while the first GPU runs a tensor of the host's.
_ALIVE_DURING_OP_OFFLOAD = 0.4
# How far the graph allocator's buffer may be from the largest tensors that it must hold.
_SPREAD = Estimate(1, 0.8, 1.5)


class ComputeBuffers(NamedTuple):
    deployment: Deployment
    offload: Offload
    workload: Workload
    micro_batch: int

    def on_gpu(self, share: Share[Gpu]) -> Estimate:
        """Each model has a context, and so a buffer, of its own."""
        is_first = share is self.deployment.placement.stages[0]
        size = sum(self._own_bytes(holding, is_first) for holding in share.holdings)
        if is_first and not self.offload.is_all_on_gpus:
            size = self._with_op_offload(size)
        return _SPREAD * size

    def on_host(self) -> Estimate:
        if not self.deployment.gpus:
            holdings = self.deployment.placement.host.holdings
            return _SPREAD * sum(self._own_bytes(one, is_first=True) for one in holdings)
        if self.deployment.is_unified:
            return Estimate.exactly(0)
        copies = _PIPELINE_COPIES if self.offload.is_pipelined else 1
        elements = copies * self._cells(ALL) + 2 * self.deployment.target.model.hidden_size
        return _SPREAD * (_FLOAT_BYTES * self.micro_batch * elements)

    def _own_bytes(self, holding: Holding, is_first: bool) -> float:
        """The fullest point is a feed-forward network beside the mask, or the logits."""
        model, inventory = holding.served.model, holding.inventory
        widths = (w.shape[0] * w.used for w, _ in inventory.weights() if w.role is Role.UP)
        layer_bytes = _FLOAT_BYTES * (3 * max(widths, default=0) + 4 * model.hidden_size)
        head_bytes = 0
        if inventory.outputs:
            head_bytes = _FLOAT_BYTES * (model.settings.logits + 2 * model.hidden_size)
        if not self.offload.is_pipelined:
            return self.micro_batch * max(layer_bytes + _MASK_BYTES * self._cells(ALL), head_bytes)
        cell_bytes = _PIPELINED_MASK_BYTES_FIRST if is_first else _PIPELINED_MASK_BYTES_LATER
        hidden_bytes = _PIPELINE_COPIES * 2 * _FLOAT_BYTES * model.hidden_size
        input_bytes = cell_bytes * self._cells(ALL) + hidden_bytes
        return self.micro_batch * (input_bytes + max(layer_bytes, head_bytes))

    def _with_op_offload(self, own_bytes: float) -> float:
        """For a prompt, the first GPU copies in each host tensor and runs it (`offload_op`)."""
        host = self.deployment.placement.host.holdings[0]
        usual_bytes = max(own_bytes, self._own_bytes(host, is_first=True))
        tensor_bytes = 0.0
        if not self.deployment.is_unified:
            tensor_bytes = max(_largest_matrix_bytes(host), self._largest_cache_bytes(host))
        if host.inventory.outputs:
            return usual_bytes + tensor_bytes
        return max(usual_bytes, tensor_bytes + _ALIVE_DURING_OP_OFFLOAD * usual_bytes)

    def _largest_cache_bytes(self, holding: Holding) -> float:
        """Of one layer, for all the sequences."""
        formats, caches = holding.served.cache, holding.inventory.caches()
        sizes = (formats.entry_bytes(one) * self._cells(one.reach) for one, _ in caches)
        return max(sizes, default=0) * self.deployment.replica_batch(self.workload)

    def _cells(self, reach: Reach) -> int:
        return cells(reach, self.workload.ctx, self.micro_batch)


def _largest_matrix_bytes(holding: Holding) -> float:
    """A layer's experts are stacked in one tensor, which may hold gate and up together."""
    is_fused = holding.served.model.family in llama_cpp_constants().families.fuses_experts
    sizes = [0.0]
    for stored in holding.stored:
        weight = stored.weight
        if weight.use == "matmul":
            size_bytes = stored.format.size_bytes(weight.shape) * weight.copies
            if is_fused and weight.component == "experts" and weight.role is Role.UP:
                size_bytes *= 2
            sizes.append(size_bytes)
    return max(sizes)
