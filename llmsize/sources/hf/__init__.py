"""From a Hugging Face config.json to a model. No code from the model is ever run."""
