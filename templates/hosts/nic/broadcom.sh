# shellcheck shell=bash
# Broadcom Thor (`qos_tool: bnxt`): RoCE's congestion control. Its QoS goes through dcb.sh.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

broadcom_preflight() {
    [[ ${setting[transport]} == roce && ! -d $root/sys/kernel/config/bnxt_re ]] || return 0
    missing "the folder /sys/kernel/config/bnxt_re; install Broadcom's own bnxt_re driver"
}

# Such firmware gives CNPs a queue of their own, and takes the classes from the DCB settings.
has_service_profiles() {
    local folder=$root/sys/kernel/debug/bnxt_re info
    # The folder keeps the name that the device first had. A server's cards run one firmware.
    for info in "$folder/$1/info" "$folder"/*/info; do
        if [[ -e $info ]]; then
            grep -qE 'fw_service_prof_type_sup[^0-9]+1$' "$info"
            return
        fi
    done
    return 1
}

broadcom_qos() {
    if [[ ${setting[transport]} == uec ]] || has_service_profiles "${found_rdma[$1]}"; then
        dcb_qos "${found_interface[$1]}" strict
    else
        dcb_qos "${found_interface[$1]}" shared
    fi
    [[ ${setting[transport]} != roce ]] || broadcom_roce_priority "${found_interface[$1]}"
}

# The firmware learns which priority carries RoCE from the entry for RoCE's UDP port.
broadcom_roce_priority() {
    local entry=4791:${setting[data_priority]}
    change dcb app replace dev "$1" dgram-port-prio "$entry"
    [[ $action == check ]] || return 0
    if output=$(dcb app show dev "$1" dgram-port-prio 2>&1); then
        expect "$1 does not give RoCE priority ${entry#*:}" " $entry( |$)"
    else
        skipped "RoCE's priority on $1, since 'dcb app show' failed"
    fi
}

broadcom_roce() { in_configfs "/sys/kernel/config/bnxt_re/$1" broadcom_congestion_control "$1"; }

broadcom_congestion_control() {
    local folder=/sys/kernel/config/bnxt_re/$1/ports/1/cc reacts=1
    [[ ${setting[congestion_control]} != none ]] || reacts=0
    hold "$folder/ecn_enable" $reacts
    hold "$folder/ecn_marking" $reacts
    hold "$folder/cc_mode" 1
    hold "$folder/disable_prio_vlan_tx" 1
    if ! has_service_profiles "$1"; then
        hold "$folder/roce_prio" "${setting[data_priority]}"
        hold "$folder/roce_dscp" "${setting[data_dscp]}"
        hold "$folder/cnp_prio" "${setting[control_priority]}"
        hold "$folder/cnp_dscp" "${setting[control_dscp]}"
    fi
    [[ $action == check ]] || hold "$folder/apply" 1 # Only now do the values reach the card.
}
