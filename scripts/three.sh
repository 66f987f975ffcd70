#!/usr/bin/env bash
# Remakes the part of three.js that exported pages hold: what their scripts name, and its licence.
set -euo pipefail
scripts=$(realpath "$(dirname "$0")/../lavender_taichi/web/js")
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
npm install --no-save --prefix . three@0.188.0 esbuild@0.28.2
names=$(grep -ohP 'THREE\.\K\w+' --exclude three.min.js "$scripts"/*.js | sort -u | grep -v Orbit | paste -sd,)
npx esbuild --bundle --minify --format=iife --global-name=THREE --legal-comments=none \
    --banner:js="/* Made by scripts/three.sh from three.js 0.188.0.

$(cat node_modules/three/LICENSE)
*/
export" --outfile="$scripts/three.min.js" <<END
export { $names } from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
END
