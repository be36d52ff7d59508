# shellcheck shell=bash
# QoS through the kernel's DCB interface (`qos_tool: dcb`), which Broadcom's NICs use too.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

dcb_qos() {
    local interface=$1 dscp priority pfc=(all:off) state
    local queues=(all:0 "${setting[data_priority]}:1" "${setting[control_priority]}:2")
    [[ -z ${setting[trimmed_priority]:-} ]] || queues+=("${setting[trimmed_priority]}:2")
    for priority in {0..7}; do
        state=off
        if pauses "$priority"; then pfc+=("$priority:on") state=on; fi
        expect "$interface should have PFC $state for priority $priority" "$priority:$state" \
            dcb pfc show dev "$interface" prio-pfc
    done
    # Link-level pause and PFC exclude each other.
    change ethtool -A "$interface" rx off tx off
    change dcb pfc set dev "$interface" prio-pfc "${pfc[@]}"
    change dcb ets set dev "$interface" tc-tsa 0:ets 1:ets 2:strict tc-bw 0:10 1:90 \
        prio-tc "${queues[@]}"
    while read -r dscp priority; do
        change dcb app replace dev "$interface" dscp-prio "$dscp:$priority"
        expect "$interface does not map DSCP $dscp to priority $priority" \
            " $dscp:$priority( |$)" dcb -N app show dev "$interface" dscp-prio
    done < <(classes)
}
