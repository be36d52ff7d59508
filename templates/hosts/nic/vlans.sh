# shellcheck shell=bash
# The VLAN interfaces that netplan makes on the ports, on a fabric that tags its tenants.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

# Prints those of a port's VLAN interfaces that have a name of fabricgen's, such as vlan3001n0.
vlans_of() {
    local link
    for link in "$root/sys/class/net/${found_interface[$1]}"/upper_*; do
        [[ ! ${link##*/upper_} =~ ^vlan[0-9]+n[0-9]+$ ]] || echo "${link##*/upper_}"
    done
}

# netplan's files decide, and not nic.conf, which a push of QoS alone may have brought early.
is_in_netplan() {
    local status=0
    grep -qsw -- "$1" "$root"/etc/netplan/*.yaml || status=$?
    ((status != 1)) # With 2 the files could not be read, and the interface is left alone.
}

# `netplan apply` removes no VLAN. The old tenant's would keep the port's address, and RoCE would
# go on sending with its tag.
remove_old_vlans() {
    local port vlan
    for port in "${!interfaces[@]}"; do
        for vlan in $(vlans_of "$port"); do
            if is_in_netplan "$vlan"; then continue; fi
            change ip link delete dev "$vlan"
            [[ $action != check ]] || differs "${interfaces[port]} still has the old VLAN interface $vlan"
        done
    done
}

# The addresses are on the VLAN interfaces, which inherit none of their ports' kernel settings.
every_vlan() {
    local port vlan _
    for port in "${!interfaces[@]}"; do
        [[ -z ${not_ready[port]} ]] || continue
        vlan=vlan${setting[vlan]:-}n$port
        if [[ -n ${setting[vlan]:-} ]] && grep -qsw -- "$vlan" "$root"/etc/netplan/*.yaml; then
            for _ in {1..10}; do # systemd-networkd makes it in the background.
                [[ $action == apply && ! -e $root/sys/class/net/$vlan ]] || break
                sleep 1
            done
            if [[ ! -e $root/sys/class/net/$vlan ]]; then
                [[ $action == check ]] || fail "netplan has not made $vlan; run 'netplan apply'"
                differs "netplan has not made $vlan"
            fi
        fi
        for vlan in $(vlans_of "$port"); do
            if is_in_netplan "$vlan"; then multi_rail_port "$vlan"; fi
        done
    done
}
