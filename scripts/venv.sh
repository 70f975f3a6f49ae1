# Sourced by the other scripts. `ensure_venv EXTRAS` makes .venv and installs the project into it when needed.
top=$(cd "$(dirname "$0")/.." && pwd)
venv=$top/.venv

find_python() {
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then return; fi
  done
  echo "gitmem needs Python 3.11 or newer on the PATH." >&2
  exit 1
}

ensure_venv() {
  stamp=$venv/installed$1
  wanted="$top $(cksum <"$top/pyproject.toml")"
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
  # Everything goes to stderr: stdout may be a JSON-RPC stream.
  echo "Installing into $venv" >&2
  if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    find_python
    "$python" -m venv --clear "$venv" >&2
  fi
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$top$1" >&2 </dev/null
  echo "$wanted" >"$stamp"
}
