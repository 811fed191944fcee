#!/bin/sh
# Terragrunt calls this in place of the engine. Each call is noted in a folder of its own, which calls.rs reads.
#
# A call for the Stack's own unit is only noted, because the runner drives the engine itself. A call for a dependency is
# answered from another Stack's outputs if there are any, and by the real engine otherwise.
set -eu
case ${1:-} in
-version | --version | version) exec "$TERRACE_ENGINE" "$@" ;;
esac

folder=$(pwd -P)
unit=${folder%%/.terragrunt-cache/*}
call=$(mktemp -d "$TERRACE_CALLS/XXXXXX")
printf %s "$folder" >"$call/folder"
printf '%s\0' "$@" >"$call/arguments"

if [ "$unit" = "$TERRACE_UNIT" ]; then
  # The shell's own list would lack a variable with a hyphen in its name.
  cat "/proc/$$/environ" >"$call/environment"
  # Terragrunt removes this file as soon as the call returns.
  nulls=.terragrunt-null-vars.auto.tfvars.json
  if [ -f $nulls ]; then cat $nulls >"$call/nulls"; fi
  exit 0
fi

answer=$TERRACE_ANSWERS$unit/.outputs.json
status=0
if [ ! -f "$answer" ]; then
  "$TERRACE_ENGINE" "$@" >"$call/stdout" 2>"$call/stderr" || status=$?
elif [ "$1" = output ]; then
  cat "$answer" >"$call/stdout"
else
  exit 0
fi
if [ $status != 0 ]; then : >"$call/failed"; fi
cat "$call/stdout"
exit $status
