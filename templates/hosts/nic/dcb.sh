# shellcheck shell=bash
# QoS through the kernel's DCB interface (`qos_tool: dcb`), which Broadcom's NICs use too.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

dcb_preflight() {
    is_ethernet || return 0
    needs dcb "iproute2, 5.11 or later"
    needs ethtool ethtool
}

# dcb_qos INTERFACE strict|shared: whether control packets get a third, strict traffic class.
dcb_qos() {
    local interface=$1 priority pfc=(all:off) state queue
    local queues=(all:0 "${setting[data_priority]}:1")
    if [[ $2 == strict ]]; then
        queues+=("${setting[control_priority]}:2")
        [[ -z ${setting[trimmed_priority]:-} ]] || queues+=("${setting[trimmed_priority]}:2")
    fi
    for priority in {0..7}; do
        if pauses "$priority"; then pfc+=("$priority:on"); fi
    done
    # Link-level pause and PFC exclude each other. Some ethtools fail if nothing would change.
    state=$(ethtool -a "$interface" 2>/dev/null) || state=""
    if grep -qE '^[RT]X:[[:space:]]+on' <<<"$state"; then
        change ethtool -A "$interface" rx off tx off
        [[ $action == apply ]] || differs "$interface has link-level pause on"
    fi
    change dcb pfc set dev "$interface" prio-pfc "${pfc[@]}"
    dcb_queues "$interface" "$2" tc-bw 0:10 1:90 prio-tc "${queues[@]}"

    if read_back "PFC on $interface" dcb pfc show dev "$interface" prio-pfc; then
        for priority in {0..7}; do
            if pauses "$priority"; then state=on; else state=off; fi
            expect "$interface should have PFC $state for priority $priority" "$priority:$state"
        done
    fi
    if read_back "the queues of $interface" dcb ets show dev "$interface" prio-tc; then
        for queue in "${queues[@]:1}"; do
            expect "$interface does not put priority ${queue%:*} in class ${queue#*:}" " $queue( |$)"
        done
    fi
    dcb_dscp_map "$interface"
}

# dcb_queues INTERFACE strict|shared ARGUMENTS...: some of Broadcom's firmware refuses three traffic
# classes, and takes eight or four. Broadcom's bnxt_setupcc.sh tries them in this order too.
dcb_queues() {
    [[ $action != check ]] || return 0
    local ets=(dcb ets set dev "$1" tc-tsa 0:ets 1:ets)
    if [[ $2 == shared ]]; then
        change "${ets[@]}" "${@:3}"
    elif ! "${ets[@]}" 2:strict "${@:3}" &>/dev/null &&
        ! "${ets[@]}" {2..7}:strict "${@:3}" &>/dev/null; then
        change "${ets[@]}" 2:strict 3:ets "${@:3}"
    fi
}

# The table keeps its old entries. Thor marks packets with a DSCP that it finds there for their
# priority, so the driver's default or an earlier build's must not stay beside ours.
dcb_dscp_map() {
    local interface=$1 entry planned present
    mapfile -t planned < <(classes | tr ' ' :)
    change dcb app replace dev "$interface" dscp-prio "${planned[@]}"
    if ! output=$(dcb -N app show dev "$interface" dscp-prio 2>&1); then # An empty map prints nothing.
        skipped "the DSCP map of $interface, since 'dcb app show' failed"
        return 0
    fi
    read -r -a present <<<"${output#dscp-prio}"
    for entry in "${present[@]}"; do
        [[ " ${planned[*]} " != *" $entry "* && " ${planned[*]} " == *":${entry#*:} "* ]] || continue
        change dcb app del dev "$interface" dscp-prio "$entry"
        [[ $action == apply ]] || differs "$interface also maps DSCP ${entry%:*} to priority ${entry#*:}"
    done
    [[ $action == check ]] || return 0
    for entry in "${planned[@]}"; do
        expect "$interface does not map DSCP ${entry%:*} to priority ${entry#*:}" " $entry( |$)"
    done
}
