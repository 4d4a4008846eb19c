# shellcheck shell=bash
# The cluster's certificates and kubeconfigs.

# Not the one that comes with conda-forge's Node, which breaks when the checkout is moved.
OPENSSL=/usr/bin/openssl
[ -x $OPENSSL ] || OPENSSL=$CRR_TOOLS/openssl/bin/openssl

new_certificate() { # new_certificate NAME SUBJECT [OPENSSL_OPTION...]
  local output
  output=$("$OPENSSL" req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365 \
    -keyout "$PKI/$1.key" -out "$PKI/$1.crt" -subj "$2" "${@:3}" 2>&1) || die "$output"
}

signed_certificate() {
  new_certificate "$@" -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -addext basicConstraints=CA:FALSE
}

write_kubeconfig() { # write_kubeconfig NAME SUBJECT
  signed_certificate "$1" "$2"
  cat >"$CLUSTER_DIR/$1.conf" <<END
apiVersion: v1
kind: Config
current-context: crr
clusters: [{name: crr, cluster: {server: "https://$API:${API_PORT:-6443}", certificate-authority: "$PKI/ca.crt"}}]
users: [{name: crr, user: {client-certificate: "$PKI/$1.crt", client-key: "$PKI/$1.key"}}]
contexts: [{name: crr, context: {cluster: crr, user: crr}}]
END
  chmod 600 "$CLUSTER_DIR/$1.conf"
}

# ca.crt is what kubeconfigs and Pods trust. It begins with the intermediate, which signs everything.
write_trusted_certificates() { # write_trusted_certificates root|intermediate
  case $1 in
    root) cat "$PKI/intermediate.crt" "$PKI/root.crt" ;;
    intermediate) cat "$PKI/intermediate.crt" ;;
    *) die "no CA '$1': choose root or intermediate" ;;
  esac >"$PKI/ca.draft"
  mv "$PKI/ca.draft" "$PKI/ca.crt"
}

is_ca_published() {
  local published
  published=$(enter control kubectl get configmaps -A --field-selector metadata.name=kube-root-ca.crt \
    -o go-template='{{range .items}}{{len (index .data "ca.crt")}}{{"\n"}}{{end}}' | sort -u)
  [ "$published" = "$(wc -c <"$PKI/ca.crt")" ]
}

create_pki() {
  local n
  mkdir "$PKI"
  new_certificate root /CN=crr-test-root
  new_certificate intermediate /CN=crr-test-cluster -CA "$PKI/root.crt" -CAkey "$PKI/root.key"
  ln -s intermediate.key "$PKI/ca.key"
  write_trusted_certificates "${CLUSTER_CA:-root}"
  "$OPENSSL" genrsa -out "$PKI/sa.key" 2048 2>/dev/null
  signed_certificate api /CN=api -addext "subjectAltName=IP:$API,IP:10.79.0.1,IP:127.0.0.1,DNS:kubernetes.default.svc"
  write_kubeconfig admin /O=system:masters/CN=admin
  for n in "${NODES[@]}"; do write_kubeconfig "node$n" "/O=system:nodes/CN=system:node:node$n"; done
}
