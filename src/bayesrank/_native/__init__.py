"""The toolkit for the sampler's compiled code: kernels that work on pointers and structs."""
