"""Training: one loop for classification, fine-tuning and inpainting. `runs.train` is the entry."""
