#!/usr/bin/env bash
# run_backend.sh build | java ARGUMENTS | python ARGUMENTS
# Builds or runs a backend, with the LiteRT version that the Android checks pin.
set -euo pipefail
script_directory=$(dirname "$0")
source "$script_directory/../../android_demo/check/tools.sh"
classes=$demo/build/benchmark

case $1 in
build)
  install_engine_tools
  compile "$classes" "$demo/check/litert" "$demo/engine/src/main" "$script_directory" -- -cp "$desktop_jars"
  ;;
java) exec java -cp "$classes:$desktop_jars" JavaBackend "${@:2}" ;;
python) exec "$python" -m benchmarks.android.python_backend "${@:2}" ;;
esac
