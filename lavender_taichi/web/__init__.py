"""A scene as one file that steps in a browser or in Node, on its kernels as WebAssembly."""
