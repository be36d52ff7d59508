# shellcheck shell=bash
# AMD Pollara (`qos_tool: nicctl`): QoS and DCQCN.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

# nicctl sets every Pollara NIC of the host at once, and only in this order.
pollara_qos() {
    local dscp priority drop=disable pause=disable
    if pauses "${setting[data_priority]}"; then drop=enable pause=enable; fi
    change nicctl update qos --classification-type dscp
    change nicctl update port --all --pause-type pfc --rx-pause $pause --tx-pause $pause
    while read -r dscp priority; do
        change nicctl update qos dscp-to-priority --dscp "$dscp" --priority "$priority"
    done < <(classes)
    change nicctl update qos scheduling \
        --priority "0,${setting[data_priority]},${setting[control_priority]}" \
        --dwrr 10,90,0 --rate-limit 0,0,10
    change nicctl update qos pfc --priority "${setting[data_priority]}" --no-drop $drop
    [[ $action == apply ]] || skipped "QoS: the output of 'nicctl show qos' is not published"
}

pollara_roce() {
    [[ ${setting[congestion_control]} == dcqcn ]] || return 0
    change nicctl update dcqcn -r "$1" -i 1 --cnp-dscp "${setting[control_dscp]}"
}
