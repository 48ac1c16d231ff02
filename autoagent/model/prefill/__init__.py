"""Reads the embedded engine's prompts for it, on ONNX Runtime's faster integer kernels. llama.cpp writes the reply."""
