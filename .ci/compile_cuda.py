"""Compiles the kernels as CUDA C with NVRTC, which needs no GPU. Any warning is a failure."""

import ctypes
import importlib.metadata
import sys
from pathlib import Path

# The oldest GPUs that NVRTC still supports, and the H100.
ARCHITECTURES = ["sm_75", "sm_90"]


def load_nvrtc() -> ctypes.CDLL:
    files = importlib.metadata.files("nvidia-cuda-nvrtc") or []

    def load(stem: str) -> ctypes.CDLL:
        return ctypes.CDLL(str(next(f.locate() for f in files if f.name.startswith(stem))))

    load("libnvrtc-builtins.so")
    return load("libnvrtc.so")


def compile_for(nvrtc: ctypes.CDLL, source: bytes, architecture: str) -> str:
    """Returns the compiler's complaints."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"kernels.cu", 0, None, None)
    options = [f"--gpu-architecture={architecture}".encode(), b"--fmad=false"]
    array = (ctypes.c_char_p * len(options))(*options)
    status = nvrtc.nvrtcCompileProgram(program, len(options), array)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    return log.value.decode().strip() or (f"NVRTC failed with status {status}" if status else "")


def main() -> None:
    nvrtc, source = load_nvrtc(), Path(sys.argv[1]).read_bytes()
    for architecture in ARCHITECTURES:
        if complaints := compile_for(nvrtc, source, architecture):
            sys.exit(complaints)
        print(f"NVRTC compiled the kernels for {architecture}")


if __name__ == "__main__":
    main()
