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
    local interface=$1 dscp priority pfc=(all:off) state queue
    local queues=(all:0 "${setting[data_priority]}:1") algorithms=(0:ets 1:ets)
    if [[ $2 == strict ]]; then
        algorithms+=(2:strict)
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
    change dcb ets set dev "$interface" tc-tsa "${algorithms[@]}" tc-bw 0:10 1:90 \
        prio-tc "${queues[@]}"
    while read -r dscp priority; do
        change dcb app replace dev "$interface" dscp-prio "$dscp:$priority"
    done < <(classes)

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
    [[ $action == check ]] || return 0
    if ! output=$(dcb -N app show dev "$interface" dscp-prio 2>&1); then # An empty map prints nothing.
        skipped "the DSCP map of $interface, since 'dcb app show' failed"
        return 0
    fi
    while read -r dscp priority; do
        expect "$interface does not map DSCP $dscp to priority $priority" " $dscp:$priority( |$)"
    done < <(classes)
}
