# shellcheck shell=bash disable=SC2034
# The pins, and what install.sh and bundle.sh share.

# The robot runs CycloneDDS 0.10.2, and later major versions are reported not always to find it.
CYCLONEDDS_VERSION=0.10.2
CYCLONEDDS_COMMIT=9995905bce6c4cf9f740d6438bbf7fcfd1c83dfd
CYCLONEDDS_PYTHON_COMMIT=9cec1189a3d5a1407851dfe1f40899dd4a67f52d
SDK_COMMIT=37116c521f1588482e238d8450e471ba78ab9863
REALSENSE_VERSION=2.57.7
REALSENSE_COMMIT=fec2d156e531f417c927262818f3440cfbcde4e9
LLAMA_VERSION=0.3.38
# Raise it with any change to builds.sh that should make installed robots compile again.
RECIPE=1

declare -A SOURCES=(
    [cyclonedds]="https://github.com/eclipse-cyclonedds/cyclonedds $CYCLONEDDS_COMMIT"
    [cyclonedds-python]="https://github.com/eclipse-cyclonedds/cyclonedds-python $CYCLONEDDS_PYTHON_COMMIT"
    [unitree_sdk2_python]="https://github.com/unitreerobotics/unitree_sdk2_python $SDK_COMMIT"
    [librealsense]="https://github.com/realsenseai/librealsense $REALSENSE_COMMIT"
)
PACKAGE_FILES=(pyproject.toml README.md LICENSE navmcp_edge tools firmware_config systemd)

say() { printf '==> %s\n' "$*"; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

need_value() { [[ $# -ge 2 && -n $2 ]] || die "$1 needs a value. See --help."; }

python_version() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])'; }

# cuda_bindings PYTHON_VERSION: JetPack 6 has Python 3.10 and CUDA 12; JetPack 7 has CUDA 13.
cuda_bindings() { if [[ $1 == 3.10 ]]; then echo "cuda-bindings>=12.9.2,<13"; else echo "cuda-bindings>=13,<14"; fi; }

# download_onnxruntime_gpu FOLDER PIP_ARGUMENT...: only NVIDIA's Jetson AI Lab publishes one for JetPack 6.
download_onnxruntime_gpu() {
    local wanted=(onnxruntime-gpu)
    [[ ${version:?} != 3.10 ]] || wanted=(--extra-index-url https://pypi.jetson-ai-lab.io/jp6/cu126 onnxruntime-gpu==1.23.0)
    "${work:?}/tools/bin/python" -m pip download "${pip_options[@]?}" --no-deps --only-binary :all: --dest "$@" "${wanted[@]}"
}

# fetch_source NAME: its pinned commit as a tar stream. Git checks the content against the commit's hash.
fetch_source() {
    local url commit repository=${work:?}/$1.git
    read -r url commit <<<"${SOURCES[$1]}"
    git init --quiet --bare "$repository"
    git -C "$repository" fetch --quiet --depth 1 "$url" "$commit"
    git -C "$repository" archive "$commit"
}

# package_source CHECKOUT: what the package is built from, as a tar stream that depends only on names and contents.
package_source() {
    tar -C "$1" --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX \
        --exclude=__pycache__ --exclude='*.egg-info' "${PACKAGE_FILES[@]}"
}

# unpack FOLDER: a tar stream, dated now, since make rebuilds without end what seems to come from the future.
unpack() {
    mkdir -p "$1"
    tar -C "$1" --extract --touch --no-same-owner
}
