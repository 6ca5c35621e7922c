# Dense peaks, from public compilations and not from vendors' datasheets. `usable` is the memory
# that the driver reports. Apple's rates are approximate shader rates. A field that was not found
# is left out.
sources:
  mle: "stas00/ml-engineering: compute/accelerator/README.md"
  mle_net: "stas00/ml-engineering: network/README.md"
  aic: "ai-dynamo/aiconfigurator: aic-core/src/aiconfigurator_core/systems/<system>.yaml"
  exemplar: "NVIDIA/exemplar-performance: README.md"
  titan: "pytorch/torchtitan: torchtitan/tools/utils.py"
  lightning: "Lightning-AI/pytorch-lightning: src/lightning/fabric/utilities/throughput.py"
  composer: "mosaicml/composer: composer/callbacks/speed_monitor.py"
  llmc: "karpathy/llm.c: llmc/mfu.h"
  llmc_derived: "karpathy/llm.c: llmc/mfu.h (derived)"
  hfjs: "huggingface/huggingface.js: packages/tasks/src/hardware.ts"
  jax: "jax-ml/scaling-book: tpus.md"
  baseten: "https://www.baseten.co/blog/nvidia-a10-vs-a10g-for-ml-model-inference/"
  h20_a: "https://willitrunai.com/es/gpus/h20-96gb (second-hand)"
  h20_b: "https://zangshuxian.com/new/674733024499207168 (second-hand)"
  sysr_a6000: "https://sysrqmts.com/tr/gpus/compare/nvidia-a16-pcie-vs-nvidia-rtx-a6000 (second-hand)"
  sysr_t4: "https://sysrqmts.com/it/gpus/compare/nvidia-tesla-t10-processor-vs-nvidia-tesla-t4 (second-hand)"
  spark: "https://huggingface.co/blog/exolabs/the-dgx-spark-handbook (second-hand)"
  wp_table: "NVIDIA RTX Blackwell and RTX PRO whitepapers, product pages (second-hand)"
  wp_5090: "NVIDIA RTX Blackwell whitepaper Table 3 (second-hand)"
  wp_5080: "NVIDIA RTX Blackwell whitepaper Table 4 (second-hand)"
  h100_page: "https://www.nvidia.com/en-us/data-center/h100/ (sparse figures halved here) (second-hand)"
  ampere_blog: "V100/A100 comparison table (second-hand)"
  rtx4080: "spec listing (second-hand)"
  catalog: "hobby catalogue (second-hand)"
  apple: "https://github.com/ggml-org/llama.cpp/discussions/4167 (second-hand)"
  logs: "total memory reported by CUDA or ROCm in public logs"
devices:
  h100-sxm:
    aliases: [h100]
    common: true
    memory: 80GiB
    usable: 79.19GiB
    bandwidth_gb_s: 3350
    tflops: {fp32: 67, bf16: 989, fp8: 1979, int8: 1979}
    interconnect_gb_s: 450
    sources: [mle, logs, mle_net]
  h100-pcie:
    memory: 80GiB
    bandwidth_gb_s: 2000
    tflops: {fp32: 51, bf16: 756, fp8: 1513, int8: 1513}
    interconnect_gb_s: 64
    sources: [mle, aic]
  h100-nvl:
    memory: 94GiB
    bandwidth_gb_s: 3900
    tflops: {fp32: 60, bf16: 835.5, fp8: 1670.5, int8: 1670.5}
    sources: [h100_page, lightning]
  h200-sxm:
    aliases: [h200]
    common: true
    memory: 141GiB
    usable: 139.8GiB
    bandwidth_gb_s: 4800
    tflops: {fp32: 67, bf16: 989, fp8: 1979, int8: 1979}
    interconnect_gb_s: 450
    sources: [mle, logs, mle_net]
  h20:
    memory: 96GiB
    bandwidth_gb_s: 4000
    tflops: {fp32: 44, bf16: 148, int8: 296}
    interconnect_gb_s: 450
    sources: [hfjs, h20_a, h20_b, titan]
  gh200-96:
    aliases: [gh200]
    memory: 96GiB
    bandwidth_gb_s: 4000
    tflops: {fp32: 67, bf16: 989, fp8: 1979, int8: 1979}
    interconnect_gb_s: 450
    sources: [mle, mle_net]
  gh200-141:
    memory: 141GiB
    bandwidth_gb_s: 4800
    tflops: {fp32: 67, bf16: 989, fp8: 1979, int8: 1979}
    interconnect_gb_s: 450
    sources: [mle, mle_net]
  b200:
    common: true
    memory: 180GiB
    usable: 178.35GiB
    bandwidth_gb_s: 7700
    tflops: {fp32: 80, bf16: 2250, fp8: 4500, int8: 4500, fp4: 9000}
    interconnect_gb_s: 900
    sources: [exemplar, mle, logs, mle_net]
  b300:
    memory: 270GiB
    usable: 275040MiB
    bandwidth_gb_s: 7700
    tflops: {fp32: 80, bf16: 2250, fp8: 4500, int8: 153.5, fp4: 13500}
    interconnect_gb_s: 900
    sources: [exemplar, mle, aic, mle_net]
  gb200:
    memory: 186GiB
    usable: 189471MiB
    bandwidth_gb_s: 8000
    tflops: {fp32: 80, bf16: 2500, fp8: 5000, int8: 5000, fp4: 10000}
    interconnect_gb_s: 900
    sources: [exemplar, mle, aic, mle_net]
  gb300:
    memory: 279GiB
    usable: 284208MiB
    bandwidth_gb_s: 8000
    tflops: {fp32: 80, bf16: 2500, fp8: 5000, int8: 165, fp4: 15000}
    interconnect_gb_s: 900
    sources: [exemplar, mle, aic, mle_net]
  a100-sxm-80:
    aliases: [a100]
    common: true
    memory: 80GiB
    usable: 79.25GiB
    bandwidth_gb_s: 2039
    tflops: {fp32: 19.5, bf16: 312, int8: 624}
    interconnect_gb_s: 300
    sources: [mle, aic, logs, mle_net]
  a100-pcie-80:
    memory: 80GiB
    bandwidth_gb_s: 1935
    tflops: {fp32: 19.5, bf16: 312, int8: 624}
    interconnect_gb_s: 32
    sources: [mle, aic]
  a100-sxm-40:
    aliases: [a100-40]
    memory: 40GiB
    usable: 39.49GiB
    bandwidth_gb_s: 1555
    tflops: {fp32: 19.5, bf16: 312, int8: 624}
    interconnect_gb_s: 300
    sources: [ampere_blog, mle, logs, mle_net]
  l40s:
    common: true
    memory: 48GiB
    usable: 44.42GiB
    bandwidth_gb_s: 864
    tflops: {fp32: 91.6, bf16: 362, fp8: 733, int8: 733}
    interconnect_gb_s: 32
    sources: [mle, aic, logs]
  l4:
    common: true
    memory: 24GiB
    usable: 22.16GiB
    bandwidth_gb_s: 300
    tflops: {fp32: 30.3, bf16: 121, fp8: 242, int8: 242}
    interconnect_gb_s: 32
    sources: [aic, lightning, logs]
  a10:
    memory: 24GiB
    bandwidth_gb_s: 600
    tflops: {fp32: 31.2, bf16: 125}
    interconnect_gb_s: 31
    sources: [baseten, composer, mle_net]
  a10g:
    memory: 24GiB
    usable: 22.2GiB
    bandwidth_gb_s: 600
    sources: [baseten, logs]
  t4:
    memory: 16GiB
    usable: 14.56GiB
    bandwidth_gb_s: 320
    tflops: {fp32: 8.1, fp16: 65, int8: 130}
    sources: [hfjs, sysr_t4, composer, logs]
  v100-sxm:
    aliases: [v100]
    memory: 32GiB
    bandwidth_gb_s: 900
    tflops: {fp32: 15.7, fp16: 125}
    interconnect_gb_s: 150
    sources: [ampere_blog, composer, mle_net]
  rtx-3060:
    aliases: [3060]
    memory: 12GiB
    bandwidth_gb_s: 360
    tflops: {bf16: 25.5}
    sources: [hfjs, catalog, llmc_derived]
  rtx-3090:
    aliases: [3090]
    memory: 24GiB
    usable: 23.58GiB
    bandwidth_gb_s: 936
    tflops: {fp32: 35.6, bf16: 71.2, int8: 284}
    sources: [wp_table, lightning, logs]
  rtx-4080:
    aliases: [4080]
    memory: 16GiB
    bandwidth_gb_s: 716.8
    tflops: {fp32: 48.7, bf16: 97.5, fp8: 194.9, int8: 389.9}
    sources: [hfjs, rtx4080, lightning, llmc_derived]
  rtx-4090:
    aliases: [4090]
    common: true
    memory: 24GiB
    usable: 23.64GiB
    bandwidth_gb_s: 1008
    tflops: {fp32: 82.6, bf16: 165.2, fp8: 330.3, int8: 660.6}
    sources: [wp_table, lightning, llmc, logs]
  rtx-5080:
    aliases: [5080]
    memory: 16GiB
    bandwidth_gb_s: 960
    tflops: {bf16: 112.6}
    sources: [wp_5080]
  rtx-5090:
    aliases: [5090]
    common: true
    memory: 32GiB
    usable: 31.37GiB
    bandwidth_gb_s: 1792
    tflops: {fp32: 104.8, bf16: 209.5, fp8: 419, int8: 838, fp4: 1676}
    sources: [wp_5090, logs]
  rtx-a6000:
    aliases: [a6000]
    memory: 48GiB
    bandwidth_gb_s: 768
    tflops: {fp32: 38.7, bf16: 154.85, int8: 309.7}
    interconnect_gb_s: 31
    sources: [hfjs, sysr_a6000, lightning, titan, mle_net]
  rtx-6000-ada:
    memory: 48GiB
    bandwidth_gb_s: 960
    tflops: {bf16: 364}
    sources: [wp_table]
  rtx-pro-6000-workstation:
    memory: 96GiB
    bandwidth_gb_s: 1792
    tflops: {bf16: 503.8}
    sources: [wp_table]
  rtx-pro-6000-server:
    common: true
    memory: 96GiB
    usable: 94.97GiB
    bandwidth_gb_s: 1597
    tflops: {bf16: 467.8, fp8: 935.6, int8: 935.6, fp4: 1871.2}
    interconnect_gb_s: 64
    sources: [wp_table, aic, logs]
  dgx-spark:
    unified: true
    memory: 128GiB
    bandwidth_gb_s: 273
    sources: [spark]
  mi250x:
    kind: amd
    # The whole card. Software sees two devices, each with half.
    memory: 128GiB
    bandwidth_gb_s: 3280
    tflops: {fp32: 47.9, bf16: 383, int8: 383}
    interconnect_gb_s: 350
    sources: [mle, mle_net]
  mi300x:
    kind: amd
    common: true
    memory: 192GiB
    usable: 191.98GiB
    bandwidth_gb_s: 5300
    tflops: {fp32: 163.4, bf16: 1300, fp8: 2610, int8: 2600}
    interconnect_gb_s: 448
    sources: [mle, logs, mle_net]
  mi325x:
    kind: amd
    memory: 256GiB
    bandwidth_gb_s: 6000
    tflops: {fp32: 163.4, bf16: 1300, fp8: 2610, int8: 2600}
    interconnect_gb_s: 448
    sources: [mle, mle_net]
  mi355x:
    kind: amd
    memory: 288GiB
    bandwidth_gb_s: 8000
    tflops: {fp32: 157.3, bf16: 2500, fp8: 5000, int8: 5000, fp4: 10100}
    interconnect_gb_s: 535.5
    sources: [mle, mle_net]
  tpu-v5e:
    kind: tpu
    memory: 16GiB
    bandwidth_gb_s: 820
    tflops: {bf16: 197, int8: 394}
    interconnect_gb_s: 45
    sources: [mle, jax]
  tpu-v5p:
    kind: tpu
    memory: 95GiB
    bandwidth_gb_s: 2760
    tflops: {bf16: 459, int8: 918}
    interconnect_gb_s: 90
    sources: [mle, jax]
  tpu-v6e:
    kind: tpu
    memory: 32GiB
    bandwidth_gb_s: 1600
    tflops: {bf16: 918, fp8: 918, int8: 1836}
    interconnect_gb_s: 90
    sources: [jax, mle]
  m1-max-32c:
    aliases: [m1-max]
    kind: apple
    unified: true
    memory: 64GiB
    bandwidth_gb_s: 400
    tflops: {fp16: 10.4}
    sources: [hfjs, apple]
  m1-ultra-64c:
    aliases: [m1-ultra]
    kind: apple
    unified: true
    memory: 128GiB
    bandwidth_gb_s: 800
    tflops: {fp16: 21}
    sources: [hfjs, apple]
  m2-max-38c:
    aliases: [m2-max]
    kind: apple
    unified: true
    memory: 96GiB
    bandwidth_gb_s: 400
    tflops: {fp16: 13.49}
    sources: [hfjs, apple]
  m2-ultra-76c:
    aliases: [m2-ultra]
    kind: apple
    unified: true
    memory: 192GiB
    bandwidth_gb_s: 800
    tflops: {fp16: 27.2}
    sources: [hfjs, apple]
  m3-max-40c:
    aliases: [m3-max]
    kind: apple
    unified: true
    memory: 128GiB
    bandwidth_gb_s: 400
    tflops: {fp16: 14.2}
    sources: [hfjs, apple]
  m3-ultra-80c:
    aliases: [m3-ultra]
    kind: apple
    unified: true
    memory: 512GiB
    bandwidth_gb_s: 800
    tflops: {fp16: 28.4}
    sources: [hfjs, apple]
  m4-max-40c:
    aliases: [m4-max]
    kind: apple
    common: true
    unified: true
    memory: 128GiB
    bandwidth_gb_s: 546
    tflops: {fp16: 18.4}
    sources: [hfjs, apple]
  m5-max-40c:
    aliases: [m5-max]
    kind: apple
    unified: true
    memory: 128GiB
    bandwidth_gb_s: 614
    sources: [hfjs, apple]
