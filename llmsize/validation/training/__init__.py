"""What `validate --train` runs: the configs, and one measured step of each."""
