# How training frameworks use memory, beside the tensors that a model's shape decides.
# A triple is [central, low, high].

transformers:
  # From ForCausalLMLoss in transformers 5.27.1, checked with torch's MemTracker. Forward holds the
  # logits in 16 and in 32 bits. Cross-entropy saves fp32 log-probabilities, and its backward makes
  # two more tensors of that size.
  loss_bytes_per_logit: {forward: 6, saved: 4, backward: 8}
  # Tensor parallelism cuts the vocabulary after padding it to this. A convention.
  vocabulary_multiple: 64
  # Conventions, with no measurement behind them: the CUDA context with cuBLAS's workspace, NCCL's
  # buffers, and the share of the short-lived tensors that the allocator loses to fragmentation.
  context_gib: [0.75, 0.5, 1.6]
  collectives_gib: [0.75, 0.25, 2]
  fragmentation_share: [0.1, 0.02, 0.2]
  # Measured over predicted bytes of short-lived tensors. The first covers the errors in
  # docs/accuracy.md. The second is for tensor, pipeline and expert parallelism, and is a guess.
  error: [1, 0.87, 1.13]
  model_parallel_error: [1, 0.6, 1.4]
  # A convention for a well-tuned run of a dense model.
  usual_mfu: [0.4, 0.2, 0.5]
