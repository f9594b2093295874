#!/usr/bin/env bash
# On a Linux laptop with a network, makes the folder that `install.sh --from` takes.
set -Eeuo pipefail
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=deploy/common.sh
source "$here/common.sh"

USAGE="Usage: bash deploy/bundle.sh DIR [OPTION]...
  --python COMMAND  a Python of the Jetson's version: python3.10 (the default) for JetPack 6, python3.12 for JetPack 7
  --models DIR      holds detector/, summarizer/ and classifier/ (the folder that \`navmcp export\` writes)
  --built DIR       a copy of another Jetson's /opt/navmcp/built, so that this one need not compile
  --index-url URL   the Python package index to use in place of pip's own"
# Ubuntu 22.04's. Pip does not work out that a wheel for an older glibc also fits.
GLIBC_MINOR=35

read_options() {
    out="" built="" python=python3.10 pip_options=(--disable-pip-version-check)
    models=${XDG_CACHE_HOME:-$HOME/.cache}/navmcp-edge/models
    while [[ $# -gt 0 ]]; do
        case $1 in
        --python) need_value "$@" && python=$2 && shift ;;
        --models) need_value "$@" && models=$2 && shift ;;
        --built) need_value "$@" && built=$2 && shift ;;
        --index-url) need_value "$@" && pip_options+=(--index-url "$2") && shift ;;
        -h | --help) echo "$USAGE" && exit ;;
        -*) die "Unknown option $1. See --help." ;;
        *) if [[ -z $out ]]; then out=$(realpath -m -- "$1"); else die "Give one folder. See --help."; fi ;;
        esac
        shift
    done
}

check() {
    local kind
    [[ -n $out ]] || die "Give the folder to make. See --help."
    [[ ! -e $out || -z $(ls -A "$out") ]] || die "$out is not empty. Give a new folder."
    # Pip picks some dependencies by the Python that runs it, whatever it is told about the target.
    version=$(python_version "$python") || die "Cannot run $python. Give --python a Python of the Jetson's version."
    for kind in detector summarizer; do
        [[ -f $models/$kind/manifest.json ]] || die "There is no $kind in $models. Run navmcp export $kind."
    done
    kinds=("$models/detector" "$models/summarizer")
    if [[ -f $models/classifier/manifest.json ]]; then
        kinds+=("$models/classifier")
    else
        say "WARNING: there is no classifier in $models, so answers will be less accurate. Run navmcp export classifier."
    fi
    [[ -z $built ]] || compgen -G "$built/*/*/complete" >/dev/null || die "$built holds no finished build."
}

download_wheels() {
    local minor wanted platforms=(--platform manylinux2014_aarch64) pip=("$work/tools/bin/python" -m pip)
    "$python" -m venv "$work/tools"
    package_source "$here/.." | unpack "$work/navmcp-edge"
    "${pip[@]}" wheel "${pip_options[@]}" --no-deps --wheel-dir "$out/wheels" "$work/navmcp-edge"
    "${pip[@]}" download "${pip_options[@]}" --no-deps --no-binary llama-cpp-python --dest "$out/wheels" \
        "llama-cpp-python==$LLAMA_VERSION"

    "$python" "$here/requirements.py" "$out"/wheels/navmcp_edge-*.whl "$out"/wheels/llama_cpp_python-*.tar.gz \
        >"$work/requirements.txt"
    # The camera, the GPU's memory, what the CycloneDDS binding needs, and what builds the sources.
    wanted=(pyrealsense2 "$(cuda_bindings "$version")" rich-click setuptools wheel scikit-build-core)
    for ((minor = 17; minor <= GLIBC_MINOR; minor++)); do platforms+=(--platform "manylinux_2_${minor}_aarch64"); done
    "${pip[@]}" download "${pip_options[@]}" "${platforms[@]}" --only-binary :all: --dest "$out/wheels" \
        --constraint "$here/constraints.txt" --requirement "$work/requirements.txt" onnxruntime "${wanted[@]}"
    download_onnxruntime_gpu "$out/gpu" "${platforms[@]}" --platform linux_aarch64 ||
        say "WARNING: the bundle has no onnxruntime-gpu, so only TensorRT can use the GPU."
}

# As tar files, since they hold links that a USB stick's file system may not keep.
carry_builds() {
    local stamp folder
    for stamp in "$built"/*/*/complete; do
        folder=${stamp%/complete}
        mkdir -p "$out/built/$(basename "${folder%/*}")"
        tar -C "$folder" --create --file "$out/built/${folder#"$built/"}.tar" .
    done
}

main() {
    local name
    read_options "$@"
    check
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    mkdir -p "$out"/{wheels,gpu,sources,models,firmware_config}

    say "Wheels for Python $version on aarch64"
    download_wheels
    say "Sources"
    for name in cyclonedds cyclonedds-python unitree_sdk2_python; do fetch_source "$name" >"$out/sources/$name.tar"; done
    [[ -z $built ]] || carry_builds
    say "Models and the installer"
    cp --recursive --dereference "${kinds[@]}" "$out/models"
    cp --recursive "$here" "$here/../systemd" "$out"
    cp "$here"/../firmware_config/*.rules "$out/firmware_config"
    echo "$version" >"$out/python-version"
    # Last, since it marks the bundle as finished.
    (cd "$out" && find . -type f -printf '%P\0' | sort -z | xargs -0 sha256sum) >"$work/SHA256SUMS"
    mv "$work/SHA256SUMS" "$out"
    say "Copy $out to the Jetson, and there run: sudo bash ${out##*/}/deploy/install.sh --from ${out##*/}"
}

main "$@"
