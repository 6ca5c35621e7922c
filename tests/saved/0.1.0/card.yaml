id: my-card
aliases: [mine]
kind: nvidia
memory: 48GiB
usable: 44.5GiB
unified: false
bandwidth_gb_s: 864
tflops: {fp32: 90, bf16: 362, fp16: 362, fp8: 733, int8: 733, fp4: 1466}
interconnect_gb_s: 32
common: false
sources: [its data sheet]
