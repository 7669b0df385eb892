# Shared by the scripts beside it: sets $root, and gets the system packages and the virtual environment ready.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
venv="$root/.venv"
case "$OSTYPE" in msys* | cygwin*) bin="$venv/Scripts" ;; *) bin="$venv/bin" ;; esac # as in Git Bash on Windows

# apt_install WHAT ELSEWHERE PACKAGE: says what is missing, and installs it if it can.
apt_install() {
    local as_root=()
    [ "$(id -u)" -eq 0 ] || as_root=(sudo)
    if ! command -v apt-get >/dev/null; then
        echo "$1 was not found. $2" >&2
        return 1
    fi
    echo "$1 was not found, so apt will install $3." >&2
    "${as_root[@]}" apt-get update -qq >&2 || true # one unreachable source should not stop the install
    if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$3" >/dev/null; then
        echo "That failed. As root, run: apt-get install $3" >&2
        return 1
    fi
}

find_python() {
    local candidate
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.11 python3.12 python3.13 python3.14 python py; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "Python 3.11 or later is needed." >&2
    return 1
}

# need_packages NAME: installs the project's packages and scripts/requirements/NAME.txt, unless they are up to date.
need_packages() {
    local python stamp="$venv/installed-$1" wanted
    if ! "$bin/python" -m pip --version >/dev/null 2>&1; then
        python="$(find_python)"
        "$python" -c 'import ensurepip' 2>/dev/null ||
            apt_install "Python's venv module" "Install it with your package manager." python3-venv
        echo "Making a virtual environment in $venv" >&2
        "$python" -m venv --clear "$venv"
    fi
    wanted="$root $(cat "$root"/packages/*/pyproject.toml "$root"/scripts/requirements/*.txt | cksum)"
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing the Python packages" >&2
        (cd "$root" && "$bin/python" -m pip install --quiet --disable-pip-version-check \
            -r scripts/requirements/project.txt -r "scripts/requirements/$1.txt")
        echo "$wanted" >"$stamp"
    fi
}

need_driver() {
    "$bin/python" -c 'import tensor_stream as tf; tf.Session(evaluator="opencl")' 2>/dev/null ||
        apt_install "A working OpenCL driver" "Install your GPU's driver, or PoCL to use the CPU." pocl-opencl-icd
}

need_data() {
    [ -d /usr/share/datasets/fashion-mnist ] ||
        apt_install "Fashion-MNIST" "It will be downloaded; without a network, install dataset-fashion-mnist." \
            dataset-fashion-mnist
}
