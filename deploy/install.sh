#!/usr/bin/env bash
# Installs navmcp-edge on a Jetson. Run it again to upgrade, or to carry on after any interruption.
set -Eeuo pipefail
umask 022
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=deploy/common.sh
source "$here/common.sh"
# shellcheck source=deploy/builds.sh
source "$here/builds.sh"

USAGE="Usage: sudo bash deploy/install.sh [OPTION]...
  --from DIR               install with no network, from a folder that bundle.sh made
  --index-url URL          the Python package index to use in place of pip's own
  --realsense wheel|rsusb  rsusb compiles the camera's library, for a camera that the wheel does not find; remembered
  --onnxruntime-gpu WHEEL  a build of ONNX Runtime for this board, in place of the one that is fetched
  --allow-cpu              finish even if the GPU cannot be used
  --python COMMAND         the interpreter (python3)
  --root DIR               for tests: a prefix for every path; system commands still come from PATH"
APT_PACKAGES=(build-essential cmake git iproute2 libusb-1.0-0-dev ninja-build pkg-config python3-dev python3-venv)
JETPACK_6_L4T=36
# JetPack 6.1, the first with TensorRT 10.3.
JETPACK_6_1_REVISION=4
# A clock that reads an earlier year has not been set.
EARLIEST_YEAR=2025
# Between the 8 GB and the 16 GB module. The device tree's model names the carrier board, so it cannot tell them apart.
NX_FROM_KB=12000000
# An allowance for each CUDA compiler, so that an 8 GB board does not run out of memory.
KB_PER_JOB=2000000

read_options() {
    from="" root="" realsense="" gpu_wheel="" allow_cpu="" python=python3 pip_options=(--disable-pip-version-check)
    while [[ $# -gt 0 ]]; do
        case $1 in
        --from) need_value "$@" && from=$(realpath -m -- "$2") ;;
        --index-url) need_value "$@" && pip_options+=(--index-url "$2") ;;
        --realsense) need_value "$@" && realsense=$2 ;;
        --onnxruntime-gpu) need_value "$@" && gpu_wheel=$(realpath -m -- "$2") ;;
        --allow-cpu) allow_cpu=yes && shift && continue ;;
        --python) need_value "$@" && python=$2 ;;
        --root) need_value "$@" && root=$(realpath -m -- "$2") ;;
        -h | --help) echo "$USAGE" && exit ;;
        *) die "Unknown option $1. See --help." ;;
        esac
        shift 2
    done
    home=$root/opt/navmcp
    work=$home/work
    cache=$root/var/cache/navmcp
    settings=$root/etc/navmcp/navmcp.toml
    nvcc=$root/usr/local/cuda/bin/nvcc
    if [[ -z $realsense ]]; then
        if [[ -e $home/use-rsusb ]]; then realsense=rsusb; else realsense=wheel; fi
    fi
    [[ $realsense =~ ^(wheel|rsusb)$ ]] || die "--realsense takes wheel or rsusb, not $realsense."
    [[ -z $gpu_wheel || -f $gpu_wheel ]] || die "There is no wheel at $gpu_wheel."
}

check_board() {
    local release=$root/etc/nv_tegra_release revision memory_kb jobs
    [[ $(uname -m) == aarch64 && -f $release ]] ||
        die "This is not a Jetson. To drive the robot from this computer, see the laptop trial in docs/deploying.md."
    l4t=$(sed -n '1s/^# R\([0-9]\+\) .*/\1/p' "$release")
    [[ -n $l4t ]] || die "Cannot read the L4T release from $release."
    ((l4t >= JETPACK_6_L4T)) ||
        die "This Jetson runs JetPack 5 or older (L4T $l4t), as it left the factory, and its Python is older than the" \
            "3.10 needed. Nothing was changed. Reflash it to JetPack 6 from an x86 Linux computer, which erases the" \
            "disk and rewrites the boot firmware; or first try the robot from a laptop. See docs/deploying.md."
    revision=$(sed -n '1s/.*REVISION: \([0-9]\+\).*/\1/p' "$release")
    ((l4t > JETPACK_6_L4T || revision >= JETPACK_6_1_REVISION)) || [[ $allow_cpu ]] ||
        die "This Jetson runs JetPack 6.0, whose TensorRT is too old to run the models. Nothing was changed." \
            "Upgrade it to JetPack 6.1 or later, or give --allow-cpu."
    [[ $(id -u) == 0 ]] || die "Run it with sudo."

    memory_kb=$(awk '$1 == "MemTotal:" { print $2 }' "$root/proc/meminfo")
    case $(tr '\0' ' ' <"$root/proc/device-tree/compatible") in
    *tegra234*)
        cuda_arch=87
        if ((memory_kb >= NX_FROM_KB)); then board=orin-nx-16gb; else board=orin-nano-8gb; fi
        ;;
    *tegra264*) cuda_arch=110 board=thor ;;
    *) die "This Jetson is neither an Orin nor a Thor." ;;
    esac
    jobs=$((memory_kb / KB_PER_JOB < $(nproc) ? memory_kb / KB_PER_JOB : $(nproc)))
    export CMAKE_BUILD_PARALLEL_LEVEL=$jobs
    # Dates the files in a wheel, since a zip cannot hold 1970.
    export SOURCE_DATE_EPOCH=1700000000

    version=$(python_version "$python")
    [[ $version =~ ^3\.1[0-2]$ ]] || die "$python is Python $version. Give --python a Python from 3.10 to 3.12."
    built=$home/built/l4t$l4t-sm$cuda_arch-py$version-r$RECIPE
    cyclonedds=$built/cyclonedds-$CYCLONEDDS_VERSION
    sdk=$built/sdk-${SDK_COMMIT:0:7}
    llama=$built/llama-$LLAMA_VERSION
    rsusb=$built/rsusb-$REALSENSE_VERSION
    say "$board, L4T $l4t, Python $version"
}

check_network_install() {
    [[ -f $here/../pyproject.toml ]] || die "This copy belongs to a bundle. Give --from and the bundle's folder."
    (($(date +%Y) >= EARLIEST_YEAR)) ||
        die "The clock is not set, so no certificate is valid. Run sudo date -s 'YYYY-MM-DD hh:mm', or use --from."
}

check_bundle() {
    [[ -f $from/SHA256SUMS ]] || die "$from is not a finished bundle. Make one with deploy/bundle.sh."
    (cd "$from" && sha256sum --check --quiet SHA256SUMS) || die "The bundle in $from is damaged. Copy it again."
    cmp --quiet "$here/common.sh" "$from/deploy/common.sh" ||
        die "The bundle is of another release. Run its own installer, $from/deploy/install.sh."
    [[ $(<"$from/python-version") == "$version" ]] ||
        die "The bundle is for Python $(<"$from/python-version"). Make it again with --python python$version."
    [[ $realsense == wheel || -e $rsusb/complete || -f $(carried "$rsusb") ]] ||
        die "Compiling for rsusb downloads parts of its source. Install once without --from, or bundle with --built."
    pip_options+=(--no-index --find-links "$from/wheels")
}

missing_packages() {
    local package gpu_packages=(python3-libnvinfer)
    # Some images lack this one, and TensorRT then fails to import.
    ((l4t > JETPACK_6_L4T)) || gpu_packages+=(nvidia-l4t-dla-compiler)
    [[ -z $allow_cpu ]] || gpu_packages=()
    for package in "${APT_PACKAGES[@]}" "${gpu_packages[@]}"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            echo "$package"
    done
    [[ -x $nvcc ]] || echo nvidia-jetpack
}

install_packages() {
    local missing
    mapfile -t missing < <(missing_packages)
    ((${#missing[@]})) || return 0
    say "System packages: ${missing[*]}"
    export DEBIAN_FRONTEND=noninteractive
    if [[ -z $from ]]; then
        dpkg --configure --pending # Apt refuses to run after a power cut until this has.
        apt-get update
        apt-get install --yes "${missing[@]}"
    elif [[ -d $from/debs ]]; then
        dpkg --install "$from"/debs/*.deb
    fi
    mapfile -t missing < <(missing_packages)
    ((${#missing[@]} == 0)) ||
        die "Missing system packages: ${missing[*]}. Install them with apt, or put their .deb files in the bundle's debs/."
}

# once FOLDER COMMAND: COMMAND fills a fresh FOLDER, whose name holds every input, unless that was done before.
# The stamp reaches the disk only after the work, so that whatever a power cut interrupts is started afresh.
once() {
    if [[ -e $1/complete ]]; then
        say "${1##*/}: already done"
        return
    fi
    say "${1##*/}"
    rm -rf "$1"
    mkdir -p "$1"
    "$2" "$1"
    sync --file-system "$1"
    touch "$1/complete"
}

carried() { echo "$from/built/${built##*/}/${1##*/}.tar"; }

unpack_carried() { tar -C "$1" --extract --no-same-owner --exclude=./complete --file "$(carried "$1")"; }

build() {
    if [[ -n $from && -f $(carried "$1") ]]; then once "$1" unpack_carried; else once "$1" "$2"; fi
}

# The step between TensorRT and the CPU. It is kept once it has been had, and the install can do without it.
find_gpu_wheel() {
    local kept=$built/onnxruntime-gpu
    if [[ -z $gpu_wheel && -n $from ]]; then gpu_wheel=$(compgen -G "$from/gpu/onnxruntime_gpu-*.whl" || true); fi
    if [[ -z $gpu_wheel && -z $from ]] && ! compgen -G "$kept/*.whl" >/dev/null; then
        [[ -d $work/tools ]] || "$python" -m venv "$work/tools"
        download_onnxruntime_gpu "$work/gpu" || true
        gpu_wheel=$(compgen -G "$work/gpu/*.whl" || true)
    fi
    if [[ -n $gpu_wheel ]]; then
        rm -rf "$kept"
        put 644 "$gpu_wheel" "$kept/${gpu_wheel##*/}"
    fi
    gpu_wheel=$(compgen -G "$kept/*.whl") ||
        say "WARNING: there is no onnxruntime-gpu, so only TensorRT can use the GPU. See --onnxruntime-gpu."
}

make_environment() {
    local package wanted pip=("$1/bin/python" -m pip install "${pip_options[@]}" --constraint "$here/constraints.txt")
    "$python" -m venv "$1"
    if [[ -n $from ]]; then
        package=("$from"/wheels/navmcp_edge-*.whl)
    else
        package_source "$here/.." | unpack "$work/navmcp-edge"
        package=("$work/navmcp-edge")
    fi
    wanted=("${package[0]}[cpu]" "$cyclonedds"/*.whl "$llama"/*.whl)
    if [[ $realsense == wheel ]]; then
        wanted+=(pyrealsense2)
    else
        cp "$rsusb"/*.so "$1/lib/python$version/site-packages"
    fi
    # The binding would prefer any other libddsc, such as ROS's, to the one it is linked with. With two, no topic opens.
    echo "import os; os.environ['CYCLONEDDS_HOME'] = '$cyclonedds'" >"$1/lib/python$version/site-packages/cyclonedds.pth"
    "${pip[@]}" "${wanted[@]}"
    if [[ -n $gpu_wheel ]]; then # The two builds own the same files, and need the same libraries.
        "$1/bin/python" -m pip uninstall --yes onnxruntime
        "${pip[@]}" --no-deps "$gpu_wheel"
    fi
    # The SDK asks for opencv-python, which it does not need here and which would overwrite the headless one.
    "${pip[@]}" --no-deps "$sdk"/*.whl
    (cd / && "$1/bin/python" -c 'import cv2, llama_cpp, navmcp_edge, onnxruntime, pyrealsense2, rapidocr.main, unitree_sdk2py')
}

make_account() {
    local group
    getent passwd navmcp >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/navmcp --no-create-home --shell /usr/sbin/nologin navmcp
    for group in video render; do # The GPU's device nodes, and the camera's.
        if getent group "$group" >/dev/null; then usermod --append --groups "$group" navmcp; fi
    done
    mkdir -p "$cache/navmcp-edge/models" "$root/var/lib/navmcp"
    chown --recursive navmcp: "$cache" "$root/var/lib/navmcp"
}

# put MODE SOURCE TARGET: whole or not at all.
put() {
    install -D --mode "$1" "$2" "$3.new"
    sync "$3.new"
    mv --no-target-directory "$3.new" "$3"
}

write_settings() {
    if [[ -e $settings || -L $settings ]]; then
        say "Keeping $settings"
    else
        sed "s/@BOARD@/$board/" "$here/navmcp.toml" >"$work/navmcp.toml"
        put 644 "$work/navmcp.toml" "$settings"
    fi
    (cd / && NAVMCP_CONFIG=$settings "$venv/bin/navmcp" ask --dry-run "Is the TV on?" >/dev/null) ||
        die "This release cannot use $settings. Mend it and run this again; any earlier release is still in place."
}

as_service() {
    (cd / && HOME=$root/var/lib/navmcp XDG_CACHE_HOME=$cache NAVMCP_CONFIG=$settings \
        setpriv --reuid=navmcp --regid=navmcp --init-groups "$@")
}

export_as_service() { as_service "$venv/bin/navmcp" export "$1"; }

# Both ways compare contents rather than trust a stamp, so running the installer again mends a damaged model.
install_models() {
    local kind models=$cache/navmcp-edge/models without="Without one, the detector checks its own boxes."
    for kind in detector summarizer classifier; do
        if [[ -z $from && $kind == classifier ]]; then
            export_as_service "$kind" || say "WARNING: no classifier was made. $without Mend the error and run this again."
        elif [[ -z $from ]]; then
            export_as_service "$kind"
        elif [[ $kind == classifier && ! -d $from/models/$kind ]]; then
            say "WARNING: the bundle has no classifier. $without Run navmcp export classifier, then bundle.sh again."
        elif ! diff --recursive --brief "$from/models/$kind" "$models/$kind" >/dev/null 2>&1; then
            say "Copying the $kind"
            rm -rf "$models/$kind.new"
            cp --recursive --no-preserve=mode "$from/models/$kind" "$models/$kind.new"
            chown --recursive navmcp: "$models/$kind.new"
            sync --file-system "$models"
            rm -rf "${models:?}/$kind"
            mv "$models/$kind.new" "$models/$kind"
        fi
    done
}

# A failure here is not yet fatal, since onnxruntime-gpu may serve.
build_engines() {
    local tensorrt=$root/usr/lib/python$version/dist-packages/tensorrt
    local pip=("$venv/bin/python" -m pip install "${pip_options[@]}")
    # TensorRT comes only with JetPack, as python3-libnvinfer. Linking just it keeps the system's other packages out.
    if [[ -d $tensorrt ]]; then ln --symbolic --force "$tensorrt" "$venv/lib/python$version/site-packages"; fi
    "$venv/bin/python" -c 'import cuda.bindings' 2>/dev/null || "${pip[@]}" "$(cuda_bindings "$version")" || true
    export_as_service engines || say "WARNING: no TensorRT engine was built. Mend the error above and run this again."
}

check_gpu() {
    if as_service "$venv/bin/python" -m navmcp_edge.interfaces.doctor.gpu_use; then
        say "The models run where the settings ask"
    elif [[ $allow_cpu ]]; then
        say "WARNING: the GPU is not in use, for the reasons above, so the robot will be slow."
    else
        die "The GPU is not in use, for the reasons above. Mend them and run this again, or give --allow-cpu;" \
            "any earlier release is still in place."
    fi
}

# Until here an earlier release has kept running, so an upgrade that fails leaves a robot that works.
switch_over() {
    local rules=99-navmcp-realsense.rules unit=$here/../systemd/navmcp.service release
    put 644 "$here/../firmware_config/$rules" "$root/etc/udev/rules.d/$rules"
    put 644 "$unit" "$root/etc/systemd/system/navmcp.service"
    put 755 "$here/navmcp" "$root/usr/local/bin/navmcp"
    if [[ $realsense == rsusb ]]; then touch "$home/use-rsusb"; else rm -f "$home/use-rsusb"; fi
    ln --symbolic --force --no-target-directory "${venv#"$home/"}" "$home/venv.new"
    mv --no-target-directory "$home/venv.new" "$home/venv"
    sync --file-system "$home"
    udevadm control --reload
    udevadm trigger --subsystem-match=usb --subsystem-match=video4linux
    systemctl daemon-reload
    systemctl enable navmcp.service

    release=$(cat "$unit" - <<<"$venv" | sha256sum)
    if [[ $(cat "$home/running" 2>/dev/null) != "$release" ]]; then
        systemctl try-restart navmcp.service ||
            die "Installed, but the service did not come back. See journalctl -u navmcp, and run sudo navmcp doctor."
        echo "$release" >"$home/running"
    fi
    find "$home/releases" -mindepth 1 -maxdepth 1 ! -name "${venv##*/}" -exec rm -f {}/complete \; -exec rm -rf {} +
}

release_name() {
    {
        echo "$cyclonedds $sdk $llama $realsense $rsusb"
        cat "$here/constraints.txt" ${gpu_wheel:+"$gpu_wheel"}
        declare -f make_environment
        if [[ -n $from ]]; then grep ' wheels/' "$from/SHA256SUMS"; else package_source "$here/.."; fi
    } | sha256sum | cut -c 1-12
}

main() {
    read_options "$@"
    check_board
    if [[ -n $from ]]; then check_bundle; else check_network_install; fi
    mkdir -p "$home"
    exec 9>"$home/install.lock"
    flock --nonblock 9 || die "Another install is running."
    trap '((BASH_SUBSHELL)) || die "Stopped by the error above. Mend it and run this again: finished steps are kept."' ERR
    rm -rf "$work"
    mkdir "$work"

    install_packages
    build "$cyclonedds" build_cyclonedds
    build "$sdk" build_sdk
    build "$llama" build_llama
    if [[ $realsense == rsusb ]]; then build "$rsusb" build_rsusb; fi
    find_gpu_wheel
    venv=$home/releases/navmcp-edge-$(release_name)
    once "$venv" make_environment
    write_settings
    make_account
    install_models
    build_engines
    check_gpu
    switch_over
    rm -rf "$work"
    say "Installed. Run sudo navmcp doctor, then sudo systemctl start navmcp. It also starts at every boot."
}

main "$@"
