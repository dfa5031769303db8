"""The neural networks, and the only code that imports PyTorch."""
