# shellcheck shell=bash
# Functions that the other scripts share. They write to standard error only, and read no input.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
build=$root/build
conda_prefix=$build/conda

read -ra build_packages <"$root/cmake/packages.txt"
build_packages+=(ninja-build ca-certificates libcurl4-openssl-dev)

say() { echo "mpnet set-up: $*" >&2; }

use_conda_if_made() {
  [[ -e $conda_prefix/.complete ]] || return 0
  export PATH=$conda_prefix/bin:$PATH CXX=$conda_prefix/bin/c++
  export CONDA_PREFIX=$conda_prefix CMAKE_PREFIX_PATH=$conda_prefix
}
use_conda_if_made

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

can_use_apt() {
  command -v apt-get >/dev/null || return 1
  ((EUID == 0)) && return 0
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 2 ]] && sudo -v; }; }
}

# The libraries may be there under another package manager's names.
system_can_build() {
  local probe status=0
  probe=$(mktemp -d)
  cmake -S "$root" -B "$probe" -G Ninja "$@" &>/dev/null || status=$?
  rm -rf "$probe"
  return "$status"
}

# conda_environment FOLDER FILE: fails if there is no tool for it.
conda_environment() {
  local tool
  cmp -s "$2" "$1/.complete" && return 0
  tool=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  say "installing the packages of ${2#"$root/"} from conda-forge into $1"
  rm -rf "$1"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$tool" env create --quiet --prefix "$1" --file "$2" || exit 1
  cp "$2" "$1/.complete"
} >&2 </dev/null

make_conda_environment() {
  conda_environment "$conda_prefix" "$root/environment.yml" || return 1
  rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
  use_conda_if_made
}

# install_packages PRESET PACKAGE...: gets Debian's packages, or else whatever lets PRESET build.
install_packages() {
  local preset=$1 package missing=()
  shift
  cmp -s "$root/environment.yml" "$conda_prefix/.complete" && return 0
  for package; do
    # Any version will do, and Debian's conflict with one another.
    [[ $package == libboost-dev && -e /usr/include/boost/beast.hpp ]] && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} == 0)) && return 0

  if can_use_apt; then
    say "installing ${missing[*]}"
    as_root apt-get update -qq || true # One broken source must not stop the others.
    as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" && return 0
  fi
  [[ ! -e $conda_prefix ]] && system_can_build --preset "$preset" && return 0
  make_conda_environment && return 0
  say "cannot install what is missing. On Debian 12, Ubuntu 24.04 or later, run"
  say "  sudo apt-get install ${missing[*]}"
  say "Elsewhere, install the same libraries with your package manager, or install micromamba."
  exit 1
} >&2 </dev/null

# It must have C++20 and accept its host compiler, which a toolkit older than that compiler does not.
has_cuda_toolkit() {
  nvcc ${CUDAHOSTCXX:+-ccbin "$CUDAHOSTCXX"} -std=c++20 -E -x cu /dev/null &>/dev/null
}

# Where the system's compiler, CMake or libraries are too old, conda-forge's take their place.
configure() {
  local cuda=${MPNET_WITH_CUDA:-$(has_cuda_toolkit && echo ON || echo OFF)}
  local command=(cmake -S "$root" --preset "$1" --log-level=WARNING "-DMPNET_WITH_CUDA=$cuda")
  "${command[@]}" && return 0
  [[ ! -e $conda_prefix ]] && make_conda_environment && "${command[@]}" && return 0
  say "configuring failed. It needs GCC 16 and CMake 4.4; install those, or else micromamba."
  [[ $cuda == OFF ]] || say "If the CUDA toolkit is at fault, set MPNET_WITH_CUDA=OFF."
  exit 1
}

# build_targets PRESET TARGET...: installs $build_packages, then builds. A tree that the tests have
# configured stays so, which saves compiling everything twice.
build_targets() {
  local preset=$1 folder=$build
  shift
  [[ $preset == release || $preset == dev ]] || folder=$build/$preset
  mkdir -p "$build"
  exec 9>"$build/.lock"
  flock 9
  install_packages "$preset" "${build_packages[@]}"
  if [[ $preset != release || ! -e $build/build.ninja || ! -e $build/CMakeCache.txt ]]; then
    configure "$preset"
  fi
  say "building $*"
  ninja -C "$folder" "$@"
  exec 9>&-
} >&2 </dev/null

# python_environment NAME REQUIREMENTS: makes build/NAME, and puts it first on the PATH.
python_environment() {
  local folder=$build/$1
  if ! cmp -s "$2" "$folder/.complete"; then
    install_packages release python3-venv
    say "installing the Python packages of ${2#"$root/"} into $folder"
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --requirement "$2"
    cp "$2" "$folder/.complete"
  fi
  export PATH=$folder/bin:$PATH
} >&2 </dev/null

# KeyBERT runs without the sentence-transformers that it asks for, which would bring PyTorch.
test_environment() {
  python_environment test-python "$root/tests/requirements.txt"
  compgen -G "$build/test-python/lib/*/site-packages/keybert" >/dev/null ||
    pip install --quiet --no-deps 'keybert~=0.9.0' >&2
}

# build_for_tests PRESET TARGET...
build_for_tests() {
  build_packages+=(ccache curl libgtest-dev libgmock-dev librapidcheck-dev libsimde-dev)
  if [[ $(uname -m) == x86_64 ]]; then
    build_packages+=(g++-aarch64-linux-gnu qemu-user)
  fi
  test_environment
  build_targets "$@"
}

run_pytest() { pytest --numprocesses "$(nproc)" --dist worksteal "$@"; }
