#!/usr/bin/env bash
# Runs every Android check that needs no SDK, on Debian 12, and installs the tools for them.
set -euo pipefail
cd "$(dirname "$0")"
source check/tools.sh
install_all_tools

an4=$demo/../tf_rnnt/assets/an4
out=$demo/build/check
bundles=$demo/build/bundles # cached between runs; delete it to export them again
app=app/src/main
framework=/usr/share/android-framework-res/framework-res.apk
test_classpath=$out/litert:$out/classes:$out/tests:$desktop_jars:$jars/junit4.jar:$jars/hamcrest.jar
rm -rf "$out"
mkdir -p "$out"/{expected,res/values,generated,sources}

run_checkstyle() {
  checkstyle -c check/checkstyle.xml engine/src app/src check
}

check_no_android_imports() {
  ! grep -rE '^import (static )?android' engine/src $app/java/org/tfrnnt/dictation/core
}

# Gradle would add the package and the model's name, and drop the lines that only its merger reads.
package_resources() {
  sed -e 's/<manifest /&package="org.tfrnnt.dictation" /' -e '/tools:node="remove"/d' \
    $app/AndroidManifest.xml >"$out/AndroidManifest.xml"
  echo '<resources><string name="built_in_model">an4</string></resources>' >"$out/res/values/generated.xml"
  aapt2 compile --dir $app/res -o "$out/app.res.zip"
  aapt2 compile --dir "$out/res" -o "$out/generated.res.zip"
  aapt2 link -I $framework --manifest "$out/AndroidManifest.xml" --min-sdk-version 24 --target-sdk-version 36 \
    -A "$an4" -0 tflite -0 json -0 txt --java "$out/generated" -o "$out/unsigned.apk" "$out"/*.res.zip
}

compile_against_android() {
  compile "$out/litert" check/litert -- -cp "$desktop_jars"
  cp -r $app/java/. "$out/sources"
  cp -r check/stubs/. "$out/sources"
  # To compile a lambda, javac needs these classes, which the SDK also ships separately from the API jar.
  jimage extract --dir "$out/jdk" --include 'regex:/java.base/java/lang/invoke/.*' \
    "$(dirname "$(readlink -f "$(command -v javac)")")/../lib/modules"
  compile "$out/classes" engine/src/main "$out/sources" "$out/generated" -- \
    -source 8 -target 8 -bootclasspath "$android_jar:$out/jdk/java.base" -cp "$out/litert"
}

sign_apk() {
  cd "$out"
  java -cp "$tools/usr/share/java/com.android.dx.jar" com.android.dx.command.Main \
    --dex --min-sdk-version=26 --output=classes.dex classes
  grep -q MainActivity classes.dex
  aapt add unsigned.apk classes.dex
  zipalign -p 4 unsigned.apk dictation.apk
  keytool -genkeypair -keystore key.p12 -storepass temporary -keyalg RSA -dname CN=check
  apksigner sign --ks key.p12 --ks-pass pass:temporary dictation.apk
  apksigner verify dictation.apk
}

check_apk_permissions() {
  [ "$(aapt dump permissions "$out/dictation.apk" | grep -o 'android\.permission\.[A-Z_]*')" = \
    android.permission.RECORD_AUDIO ]
}

write_expected_results() {
  if [ check/export_test_bundles.py -nt "$bundles/complete" ]; then
    "$python" check/export_test_bundles.py "$bundles"
    touch "$bundles/complete"
  fi
  "$python" check/expected_results.py "$bundles" "$out/expected"
  "$python" check/expected_text_results.py "$out/expected"
}

run_junit() {
  compile "$out/tests" check/tests -- -cp "$test_classpath"
  find check/tests -name '*Test.java' -printf '%P\n' | sort | sed 's/\.java$//; s|/|.|g' |
    xargs java -cp "$test_classpath" -Dan4="$an4" -Dbundles="$bundles" -Dexpected="$out/expected" \
      org.tfrnnt.TestRunner >>"$out/results"
}

# Runs a step until its first error, and prints its output only on failure.
run_step() {
  set +e
  (set -e; "$1") >"$out/$1.log" 2>&1
  local status=$?
  set -e
  if [ $status = 0 ]; then echo "passed: $1"; else echo "FAILED: $1" && cat "$out/$1.log"; fi >>"$out/results"
}

for name in run_checkstyle check_no_android_imports package_resources compile_against_android sign_apk \
  check_apk_permissions write_expected_results run_junit; do
  echo "${name//_/ }" >&2
  run_step $name
done
cat "$out/results"
failed=$(grep -c '^FAILED: ' "$out/results" || true)
echo "$(grep -c '^passed: ' "$out/results") passed, $failed failed"
[ "$failed" = 0 ]
