"""The compact transformer: one set of weights, run as int8, as fp16, or in PyTorch."""
