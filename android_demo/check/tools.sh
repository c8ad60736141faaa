# Functions that install a substitute for the Android SDK on Debian 12, and compile with it. Source this file.
demo=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/tf-rnnt/android
jars=/usr/share/java
android_jar=$tools/usr/share/java/com.android.android-23.jar
desktop_jars=$jars/jna.jar:$jars/com.android.json.jar
python=$tools/python/bin/python
export PYTHONPATH=$demo/.. LITERT_LIBRARY=$tools/libLiteRt.so LITERT_PYTHON=$python LC_ALL=C.UTF-8

install_packages() {
  [ "$(dpkg --status "$@" 2>/dev/null | grep -c ' ok installed$')" != $# ] || return 0
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Debian 12 dropped the API jar and the dexer. These are Debian 11's, unpacked but not installed.
unpack_old_package() {
  local file=$tools/${1##*/}
  [ ! -e "$file.unpacked" ] || return 0
  curl -fsSL --output "$file" "http://deb.debian.org/debian/pool/main/a/$1" ||
    curl -fsSL --output "$file" "http://archive.debian.org/debian/pool/main/a/$1"
  sha256sum --check --quiet <<<"$2 $file"
  dpkg --extract "$file" "$tools"
  mv "$file" "$file.unpacked"
}

# The engine and Python run the same release of LiteRT. It is pinned because its C API changes.
install_engine_tools() {
  install_packages default-jdk-headless libjna-java libandroid-json-java
  [ -x "$tools/python/bin/uv" ] || { python3 -m venv "$tools/python" && "$python" -m pip install --quiet uv; }
  "$tools/python/bin/uv" pip install --quiet --python "$python" -r "$demo/../pyproject.toml" "$@" \
    ai-edge-litert==2.5.1
  ln -sf "$tools"/python/lib/python3*/site-packages/ai_edge_litert/libLiteRt.so "$LITERT_LIBRARY"
}

install_all_tools() {
  install_engine_tools --extra train
  install_packages aapt android-framework-res apksigner checkstyle curl junit4 zipalign
  unpack_old_package android-framework-23/libandroid-23-java_6.0.1+r72-6_all.deb \
    8af1b6df556971dda0a6da3536ea526a838e0c363afcdd454213d8bce94793e3
  unpack_old_package android-platform-dalvik/dalvik-exchange_10.0.0+r36-1_all.deb \
    8fc128db7c27253d963eb9b33de79b197162a4749d2ba69019b2fd0664cbd7fe
}

# compile OUTPUT_DIRECTORY SOURCE_DIRECTORY... [-- JAVAC_OPTION...]
compile() {
  local out=$1 sources=()
  shift
  while [ $# -gt 0 ] && [ "$1" != -- ]; do
    mapfile -t -O ${#sources[@]} sources < <(find "$1" -name '*.java')
    shift
  done
  javac -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -Xlint:all,-classfile,-options,-path -Werror \
    -d "$out" "${@:2}" "${sources[@]}"
}
