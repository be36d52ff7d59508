# shellcheck shell=bash
# NVIDIA ConnectX and BlueField (`qos_tool: mlnx`): QoS, RoCE, Spectrum-X and firmware.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

nvidia_qos() {
    local interface=$1 dscp priority flags=()
    for priority in {0..7}; do
        if pauses "$priority"; then flags+=(1); else flags+=(0); fi
    done
    # mlnx_qos refuses --trust and --dscp2prio in one call.
    change mlnx_qos -i "$interface" --trust="${setting[trust]}"
    change mlnx_qos -i "$interface" --pfc="$(IFS=, && echo "${flags[*]}")"
    expect "$interface does not trust ${setting[trust]}" "trust state: ${setting[trust]}" \
        mlnx_qos -i "$interface"
    expect "$interface has other PFC priorities" "enabled +$(printf '%s +' "${flags[@]}")" \
        mlnx_qos -i "$interface"
    while read -r dscp priority; do
        change mlnx_qos -i "$interface" --dscp2prio="set,$dscp,$priority"
        expect "$interface does not map DSCP $dscp to priority $priority" \
            "prio:$priority dscp:([0-9]+,)*0?$dscp," mlnx_qos -i "$interface"
    done < <(classes)
}

nvidia_roce() {
    local interface=$1 rdma=$2 ecn=/sys/class/net/$1/ecn reacts=0
    [[ ${setting[congestion_control]} != dcqcn ]] || reacts=1
    hold "$ecn/roce_rp/enable/${setting[data_priority]}" $reacts
    hold "$ecn/roce_np/enable/${setting[data_priority]}" $reacts
    hold "$ecn/roce_np/cnp_dscp" "${setting[control_dscp]}"
    hold "$ecn/roce_np/cnp_802p_prio" "${setting[control_priority]}"
    [[ $rdma != - ]] || return 0
    hold "/sys/class/infiniband/$rdma/tc/1/traffic_class" "$(type_of_service)"
    [[ ${setting[adaptive_routing]} == off ]] || spectrum_x "$interface" "$rdma"
}

pci_address() { basename "$(readlink -f "$root/sys/class/net/$1/device")"; }

spectrum_x() {
    local pci field unit=fabricgen-spcx-cc-$2
    pci=$(pci_address "$1")
    for field in roce_adp_retrans_en=1 roce_tx_window_en=1 roce_slow_restart_en=0 \
        roce_slow_restart_idle_en=0 adaptive_routing_forced_en=1; do
        change mlxreg -d "$pci" --reg_name ROCE_ACCL --set "$field" --yes
        expect "$1 lacks $field" "^${field%=*} +\| 0x0*${field#*=}$" \
            mlxreg -d "$pci" --reg_name ROCE_ACCL --get
    done
    [[ ${setting[congestion_control]} == delay ]] || return 0
    if ! systemctl is-active --quiet "$unit"; then
        change systemd-run --collect --unit "$unit" \
            /opt/mellanox/doca/tools/doca_spcx_cc --device "$2"
        [[ $action == apply ]] || differs "doca_spcx_cc is not running for $2"
    fi
}

nvidia_firmware() {
    local keys=(ROCE_CC_PRIO_MASK_P1=255 "CNP_DSCP_P1=${setting[control_dscp]}"
        "CNP_802P_PRIO_P1=${setting[control_priority]}")
    [[ ${setting[adaptive_routing]} == off ]] || keys+=(ROCE_ADAPTIVE_ROUTING_EN=1
        USER_PROGRAMMABLE_CC=1 TX_SCHEDULER_LOCALITY_MODE=2 ROCE_CC_STEERING_EXT=2)
    mlxconfig -d "$(pci_address "$1")" -y set "${keys[@]}"
}
