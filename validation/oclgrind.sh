#!/usr/bin/env bash
# Takes a small run of each solver through the Oclgrind simulator, which reports races and bad accesses.
set -euo pipefail
triskele=${TRISKELE:-target/release/triskele}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

OPENCL_DYLIB_PATH=$(find /usr/lib -name liboclgrind-rt.so -print -quit)
export OPENCL_DYLIB_PATH OCLGRIND_DATA_RACES=1 OCLGRIND_LOG=$work/log

"$triskele" devices --device opencl | grep "Oclgrind Simulator"
run() {
  "$triskele" run "examples/$1.toml" --device opencl --out "$work/$1" --json "${@:2}" >/dev/null
  if [ -s "$work/log" ]; then head -40 "$work/log"; exit 1; fi
}
run plummer --set initial.count=700 --set time.end=1e-3
run head-on --set 'grid={points=[14, 14, 20], spacing=0.25, level=[{fixed=[0.25, 0.25, 0.5]}]}' --set 'waves.radii=[1.7]' \
  --set 'hole=[{mass=1, position=[0, 0, 0]}]' --set waves.l_max=2 --set output.horizons=false --set time.end=0.01
run pions-and-nucleons --set solver.tolerance=0.1 --set gas.cross_section=30 \
  --set 'gas.species=[{name = "nucleon", mass = 0.94, degeneracy = 4, kind = "fermion"}]'
echo "no races or bad accesses"
