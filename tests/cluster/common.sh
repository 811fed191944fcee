# shellcheck shell=bash
# What the scripts in this folder share.

export CLUSTER_TOOLS=${CLUSTER_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/terrace/cluster-tools}
# Also the address of the `kubernetes` Service, which the API server serves directly, so that no kube-proxy is needed.
# NODE_HOST is the same, as a URL spells it.
if [[ ${CLUSTER_FAMILY:-} == ipv6 ]]; then
  export NODE_ADDRESS=fd00:96::1 NODE_HOST='[fd00:96::1]' SERVICE_RANGE=fd00:96::/112 POD_RANGE=fd00:244::/64 ANYWHERE=::/0
else
  export NODE_ADDRESS=10.96.0.1 NODE_HOST=10.96.0.1 SERVICE_RANGE=10.96.0.0/16 POD_RANGE=10.244.0.0/16 ANYWHERE=0.0.0.0/0
fi

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

require_cluster() {
  [[ -n ${CLUSTER_DIR:-} ]] || fail "this runs only inside with-cluster or with-terrace"
}

# start NAME COMMAND...: runs a server until the cluster ends. It keeps none of the caller's pipes and gets none of its signals.
start() {
  local name=$1
  shift
  setsid "$@" </dev/null >>"$CLUSTER_DIR/logs/$name.log" 2>&1 &
}

# await WHAT COMMAND...: repeats COMMAND until it succeeds.
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      tail -n 5 "$CLUSTER_DIR"/logs/*.log >&2
      "$@" >&2 || fail "gave up waiting for $what"
    fi
    sleep 0.2
  done
}

# write_kubeconfig FILE TOKEN
write_kubeconfig() {
  cat >"$1" <<YAML
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://$NODE_HOST", certificate-authority-data: $(base64 -w0 "$CLUSTER_DIR/ca.crt")}}]
users: [{name: test, user: {token: "$2"}}]
YAML
}

# make_certificates DIR: writes ca.crt, and tls.crt and tls.key for the node's address.
# The two are separate because rustls refuses a server that presents a CA's certificate as its own.
make_certificates() {
  local options=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7)
  openssl req -x509 "${options[@]}" -subj "/CN=Test CA" -keyout "$1/ca.key" -out "$1/ca.crt" 2>/dev/null
  openssl req -x509 "${options[@]}" -subj /CN=node -keyout "$1/tls.key" -out "$1/tls.crt" \
    -CA "$1/ca.crt" -CAkey "$1/ca.key" -addext basicConstraints=critical,CA:FALSE \
    -addext "subjectAltName=IP:$NODE_ADDRESS,DNS:kubernetes.default.svc" 2>/dev/null
}

# Checks TERRACE_ARCHIVE or TERRACE_BINARY, and makes the one that is set a full path. With neither, it builds an archive.
# That has the dev profile, since an optimised build takes several times as long as the rest of the tests' builds.
choose_terrace() {
  local project
  project=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
  if [[ -n ${TERRACE_BINARY:-} ]]; then
    [[ -z ${TERRACE_ARCHIVE:-} ]] || fail "set TERRACE_ARCHIVE or TERRACE_BINARY, not both"
    [[ -f $TERRACE_BINARY && -x $TERRACE_BINARY ]] || fail "$TERRACE_BINARY is not a program"
    TERRACE_BINARY=$(readlink -f "$TERRACE_BINARY")
    return
  fi
  if [[ -z ${TERRACE_ARCHIVE:-} ]]; then
    mkdir -p "$project/target"
    export TERRACE_ARCHIVE=$project/target/terrace-dev.tar
    "$project/image/build" --arch "$(dpkg --print-architecture)" --profile dev "$TERRACE_ARCHIVE"
  fi
  [[ -f $TERRACE_ARCHIVE ]] || fail "there is no file $TERRACE_ARCHIVE"
  TERRACE_ARCHIVE=$(readlink -f "$TERRACE_ARCHIVE")
}
