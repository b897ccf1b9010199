"""The devices on which torch launches each op at once: CUDA, MPS and TorchTPU."""
