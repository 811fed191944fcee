# shellcheck shell=bash
# What the scripts in this folder share.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# Prints what Rust and GCC call the processor that images and Debian call $1.
processor() {
  case $1 in
  amd64) echo x86_64 ;;
  arm64) echo aarch64 ;;
  *) fail "there is no build for $1, only for amd64 and arm64" ;;
  esac
}
