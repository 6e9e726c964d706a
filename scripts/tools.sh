# shellcheck shell=bash
# Sourced by the other scripts. Moves to the repository's root, and puts missing tools in .tools, without root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$PWD/.tools
PATH=$PATH:$HOME/.cargo/bin:/usr/local/cuda/bin
PATH=$PATH:$tools/cmake/cmake/data/bin:$tools/ninja/bin:$tools/nvcc/nvidia/cu13/bin
PATH=$tools/clang-format/clang_format/data/bin:$tools/shellcheck/bin:$PATH

say() { printf '==> %s\n' "$*"; }

# fetch PROGRAM PACKAGE...: installs Python packages into the program's own folder, once.
fetch() {
  [ -d "$tools/$1" ] && return
  say "Installing $1 into .tools/$1"
  python3 -m pip install --quiet --disable-pip-version-check --upgrade --target "$tools/$1.partial" "${@:2}"
  mv "$tools/$1.partial" "$tools/$1"
}

need() { command -v "$1" >/dev/null || fetch "$@"; }

# Configures build/ and builds the named targets.
build() {
  if ! cmake --version 2>/dev/null | awk 'NR == 1 { split($3, v, "."); exit v[1] * 100 + v[2] < 324 }'; then
    fetch cmake 'cmake>=3.24'
    PATH=$tools/cmake/cmake/data/bin:$PATH
  fi
  need ninja ninja
  need nvcc nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-runtime==13.0.96 \
    nvidia-cuda-cccl==13.0.85
  say "Building in build/ (the first time takes a few minutes)"
  cmake -S . -B build -G Ninja -DUCLMEM_DEVELOPER=ON -DUCLMEM_KERNELS=ON --log-level=NOTICE
  cmake --build build --target "$@"
}
