name: mamba-2.8b
source: state-spaces/mamba-2.8b-hf
vocab_size: 50280
hidden_size: 2560
layers: 64
tie_embeddings: true
dtype: fp32
mamba: {state: 16, width: 5120, dt_rank: 160}
