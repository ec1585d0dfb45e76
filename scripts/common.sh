# shellcheck shell=bash
# Functions that the other scripts share. Sourcing this file changes to the root of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# ccache caches a source that uses a precompiled header only with these settings.
export CCACHE_SLOPPINESS=pch_defines,time_macros

# ensure_packages PACKAGE...: installs the Debian or Ubuntu packages that are missing.
ensure_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Make sure that it has the equivalents of: $*" >&2
        return
    fi
    local package missing=() sudo_prefix=()
    for package in "$@"; do
        dpkg-query --show --showformat '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing missing packages: ${missing[*]}"
    ((EUID == 0)) || sudo_prefix=(sudo)
    "${sudo_prefix[@]}" apt-get update -qq
    "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

ensure_clang() {
    ensure_packages clang llvm libclang-rt-dev
}

# ensure_wheels DIRECTORY PIP_ARGUMENT...: installs Python wheels into DIRECTORY, unless a stamp file records that it has them.
ensure_wheels() {
    local stamp
    stamp=$1/has-$(echo "${*:2}" | cksum | cut -d ' ' -f 1)
    [[ ! -f $stamp ]] || return 0
    echo "Installing into $1: ${*:2}"
    python3 -m pip --version >/dev/null 2>&1 || ensure_packages python3-pip
    python3 -m pip install --quiet --disable-pip-version-check --upgrade --target "$1" "${@:2}"
    touch "$stamp"
}

# If there is no CUDA Toolkit, or if CUSTODY_USE_WHEELS=1, installs NVIDIA's wheels into build/cuda and selects them.
ensure_cuda() {
    local wheels=$PWD/build/cuda root
    if [[ ${CUSTODY_USE_WHEELS:-0} != 1 ]]; then
        command -v nvcc >/dev/null && return
        for root in "${CUDAToolkit_ROOT:-}" "${CUDA_PATH:-}" "${CUDA_HOME:-}" /usr/local/cuda /opt/cuda; do
            [[ -n $root && -f $root/include/cuda.h ]] && return
        done
    fi
    ensure_wheels "$wheels" --no-deps nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-nvcc==13.0.88 \
        nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-cccl==13.0.85
    export CUDAToolkit_ROOT=$wheels/nvidia/cu13
}

# configure_preset PRESET [CMAKE OPTIONS]: installs the build dependencies, and configures build/PRESET.
configure_preset() {
    ensure_packages g++ cmake ninja-build pkg-config libboost-dev liblz4-dev libzstd-dev nlohmann-json3-dev libcli11-dev \
        ccache libdlpack-dev catch2 libtrompeloeil-cpp-dev
    ensure_cuda
    cmake --log-level=WARNING --preset "$@" >/dev/null
}

# build_targets PRESET TARGET...
build_targets() {
    cmake --build "build/$1" --parallel "$(nproc)" --target "${@:2}"
}

# get_cuda_include_dir PRESET: prints the directory that contains cuda.h. The preset must be configured.
get_cuda_include_dir() {
    sed -n 's/^CudaHeaders_INCLUDE_DIR:PATH=//p' "build/$1/CMakeCache.txt"
}

# ensure_python_tools REQUIREMENT...: installs Python packages into build/python, and adds them to PATH and PYTHONPATH.
ensure_python_tools() {
    local tools=$PWD/build/python
    ensure_wheels "$tools" "$@"
    export PYTHONPATH=$tools PATH=$tools/bin:$PATH
}
