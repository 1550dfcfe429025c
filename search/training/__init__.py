"""Training the first paper's network, and fine-tuning a pretrained encoder."""
