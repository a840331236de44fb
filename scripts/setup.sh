# shellcheck shell=bash
# What the scripts share: installing what is missing, on Debian or Ubuntu, and building. All that it says goes to
# standard error, so that a script's own output stays clean.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${LANEWORK_VENV:-$root/.venv}
lavapipe=${LANEWORK_LAVAPIPE:-${XDG_CACHE_HOME:-$HOME/.cache}/lanework/lavapipe}

build_packages=(g++ cmake ninja-build ccache 'llvm-19-dev | llvm-20-dev | llvm-21-dev | llvm-22-dev' libfmt-dev
  libcli11-dev nlohmann-json3-dev libxxhash-dev libutf8proc-dev libpng-dev libgtest-dev)

say() { echo "lanework: $*" >&2; }

die() {
  say "error: $*"
  exit 2
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo > /dev/null; then
    sudo "$@"
  else
    die "this needs root or sudo: $*"
  fi
}

# install_packages PACKAGE...: each may be a choice, 'a | b', which the first that is installed or offered settles.
install_packages() {
  if ! command -v apt-get > /dev/null; then
    say "this is not Debian or Ubuntu; assuming that it has the likes of: $*"
    return
  fi
  local missing=() package choices
  for package in "$@"; do
    IFS=' |' read -ra choices <<< "$package"
    [[ $(dpkg-query --show --showformat='<${db:Status-Status}>' "${choices[@]}" 2> /dev/null) == *'<installed>'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing with apt-get: ${missing[*]}"
  as_root apt-get update -qq >&2 || say "apt-get update failed; trying with the package lists as they are"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends "${missing[@]}" \
    < /dev/null >&2 || die "apt-get could not install these; lanework needs Debian 12, Ubuntu 24.04 or later"
}

# Also the clang of the LLVM that CMake will take.
install_build_packages() {
  install_packages "${build_packages[@]}"
  local version
  for version in {19..22}; do
    if [[ -e /usr/include/llvm-c-$version/llvm-c/Core.h ]]; then
      install_packages "clang-$version"
      return
    fi
  done
}

# install_python_tools REQUIREMENTS: into a virtual environment, again only when the file has changed.
install_python_tools() {
  local stamp
  stamp=$tools/installed-$(cksum < "$1" | cut -d ' ' -f 1)
  [[ -e $stamp ]] && "$tools/bin/python" -c '' 2> /dev/null && return
  install_packages python3 python3-venv ca-certificates
  say "installing with pip into $tools: $(grep -o '^[a-z0-9-]\+' "$1" | xargs)"
  "$tools/bin/python" -m pip --version &> /dev/null || python3 -m venv "$tools"
  "$tools/bin/python" -m pip install --quiet --disable-pip-version-check --requirement "$1" >&2
  touch "$stamp"
}

# Those of package.json, again only when the file has changed.
install_node_packages() {
  local stamp
  stamp=$root/node_modules/.installed-$(cksum < "$root/package.json" | cut -d ' ' -f 1)
  [[ -e $stamp ]] && command -v node > /dev/null && return
  command -v npm > /dev/null || install_packages nodejs npm
  say "installing with npm into $root/node_modules"
  (cd "$root" && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel error >&2) ||
    die "npm could not install the packages of $root/package.json"
  touch "$stamp"
}

# install_from_conda FOLDER PACKAGE...: with Python and NumPy.
install_from_conda() {
  local conda
  conda=$(command -v micromamba mamba conda | head -n 1) || true
  [[ -n $conda ]] || die "these come from conda-forge, so install micromamba: ${*:2}"
  say "installing into $1: ${*:2}"
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge python=3.12 numpy "${@:2}" >&2
}

# Distributions ship a lavapipe that is several times slower than conda-forge's.
use_lavapipe() {
  local driver
  driver=$lavapipe/share/vulkan/icd.d/lvp_icd.$(uname -m).json
  [[ -e $driver ]] || install_from_conda "$lavapipe" wgpu-py 'mesa-lavapipe>=26' libvulkan-loader
  export VK_DRIVER_FILES=$driver MESA_SHADER_CACHE_DISABLE=true
}

# configure [OPTION...]: quiet unless it fails.
configure() {
  local log
  log=$(cd "$root" && cmake --preset release "$@" 2>&1) || die "cmake failed:"$'\n'"$log"
}

# build [TARGET...]: quiet if there is nothing to do. Two at once take turns.
build() {
  (
    flock 9
    [[ $(ninja -C "$root/build" -n "$@") == *"no work to do"* ]] && exit
    say "building in $root/build"
    ninja -C "$root/build" -j "$(nproc)" "$@" >&2 || die "the build failed"
  ) 9> "$root/build/.lock"
}

build_program() {
  install_build_packages
  [[ -e $root/build/build.ninja ]] || configure
  build lanework_cli
}

# build_webgpu TARGET...: for those that need webgpu.h.
build_webgpu() {
  install_build_packages
  install_python_tools "$root/scripts/webgpu-requirements.txt"
  configure -DPython3_EXECUTABLE="$tools/bin/python"
  build "$@"
}

# Everything that the tests and the linters need, short of building.
set_up_for_development() {
  install_build_packages
  install_packages python3-dev
  install_python_tools "$root/scripts/requirements.txt"
  install_python_tools "$root/scripts/wheel-requirements.txt"
  install_python_tools "$root/scripts/webgpu-requirements.txt"
  install_node_packages
  configure -DLANEWORK_PYTHON=ON -DPython{,3}_EXECUTABLE="$tools/bin/python"
}
