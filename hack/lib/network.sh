# shellcheck shell=bash
# The cluster's network, which has no route out.
#
#   control plane   10.77.0.1    fd77::1
#   node N          10.77.0.1N   fd77::1N        (IPv6 on node2 only)
#   its Pods        10.78.N.0/24 fd78:N::/64
#   Services        10.79.0.0/24

has_ipv6() { # has_ipv6 N
  [ "$1" = 2 ] && [ "${CLUSTER_IPV6:-1}" = 1 ] && [ -e /proc/sys/net/ipv6 ]
}

# The first address decides the family of status.podIP.
node_addresses() { if has_ipv6 "$1"; then echo "fd77::1$1,10.77.0.1$1"; else echo "10.77.0.1$1"; fi; }

# Duplicate address detection would hold up every new interface for a second or two.
skip_address_detection() { sysctl -qw net.ipv6.conf.{all,default}.accept_dad=0; }

connect_control_plane() {
  local n
  if has_ipv6 2; then skip_address_detection; fi
  ip link set lo up
  ip link add br0 up type bridge
  ip address add "$API/24" dev br0
  for n in "${NODES[@]}"; do
    ip netns add "node$n"
    ip link add "veth$n" master br0 up type veth peer name eth0 netns "node$n"
    ip route add "10.78.$n.0/24" via "10.77.0.1$n"
    if has_ipv6 "$n"; then
      ip address add fd77::1/64 dev br0
      ip route add "fd78:$n::/64" via "fd77::1$n"
    fi
  done
  # Lets tests reach Services, through node1's kube-proxy.
  ip route add 10.79.0.0/24 via 10.77.0.11
}

connect_node() { # connect_node N
  local n=$1 peer
  sysctl -qw net.ipv4.ip_forward=1 net.ipv4.conf.{all,eth0}.send_redirects=0
  if has_ipv6 "$n"; then
    skip_address_detection
    sysctl -qw net.ipv6.conf.eth0.accept_dad=0 net.ipv6.conf.all.forwarding=1
    ip address add "fd77::1$n/64" dev eth0
  fi
  ip address add "10.77.0.1$n/24" dev eth0
  ip link set lo up
  ip link set eth0 up
  ip route add default via "$API"
  for peer in "${NODES[@]}"; do
    [ "$peer" = "$n" ] || ip route add "10.78.$peer.0/24" via "10.77.0.1$peer"
  done
  # Now and then a SYN to a Service misses kube-proxy's translation. Conntrack would remember that for every
  # retry; dropped, it is forgotten. A Service without endpoints still refuses, earlier on the way.
  iptables -t mangle -A POSTROUTING -d 10.79.0.0/24 -j DROP
}

cni_config() { # cni_config N
  local ranges='[{"subnet": "10.78.'$1'.0/24"}]' routes='{"dst": "0.0.0.0/0"}' first=''
  if has_ipv6 "$1"; then
    ranges+=', [{"subnet": "fd78:'$1'::/64"}]'
    routes+=', {"dst": "::/0"}'
    # The sysctl must be set before eth0 exists, and "tuning" cannot come first in a chain.
    first='{"type": "loopback"}, {"type": "tuning", "sysctl": {"net.ipv6.conf.default.accept_dad": "0"}},'
  fi
  cat <<END
{"cniVersion": "0.4.0", "name": "crr", "plugins": [$first
  {"type": "ptp", "ipam": {"type": "host-local", "ranges": [$ranges], "routes": [$routes]}}]}
END
}
