# shellcheck shell=bash
# NVIDIA ConnectX and BlueField (`qos_tool: mlnx`): QoS and RoCE.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

nvidia_preflight() {
    local port driver="NVIDIA's own driver (DOCA-OFED or MLNX_OFED)"
    nvidia_firmware_preflight
    is_ethernet || return 0
    needs mlnx_qos "mlnx-tools, which comes with $driver"
    [[ -z ${setting[pause_storm_ms]:-} ]] || needs ethtool ethtool
    [[ ${setting[transport]} == roce ]] || return 0
    for port in "${!interfaces[@]}"; do
        [[ -z ${not_ready[port]} && -n ${found_interface[port]} ]] || continue
        [[ -d $root/sys/class/net/${found_interface[port]}/ecn ]] ||
            missing "the folder ecn of the interfaces in sysfs; install $driver"
        [[ -z ${found_rdma[port]} || -d $root/sys/class/infiniband/${found_rdma[port]}/tc ]] ||
            missing "the folder tc of the RDMA devices in sysfs; install $driver"
    done
    if is_spectrum_x; then spectrum_x_preflight; fi
}

nvidia_qos() {
    local interface=${found_interface[$1]} metres=${cable_m[$1]} dscp priority flags=()
    for priority in {0..7}; do
        if pauses "$priority"; then flags+=(1); else flags+=(0); fi
    done
    # mlnx_qos refuses --trust and --dscp2prio in one call.
    change mlnx_qos -i "$interface" --trust="${setting[trust]}"
    # The driver sizes its PFC headroom by the cable's length.
    change mlnx_qos -i "$interface" --pfc="$(IFS=, && echo "${flags[*]}")" --cable_len="$metres"
    while read -r dscp priority; do
        change mlnx_qos -i "$interface" --dscp2prio="set,$dscp,$priority"
    done < <(classes)
    if read_back "the QoS of $interface" mlnx_qos -i "$interface"; then
        expect "$interface does not trust ${setting[trust]}" "trust state: ${setting[trust]}"
        expect "$interface has other PFC priorities" "enabled$(printf ' +%s' "${flags[@]}")"
        if [[ $output == *"Cable len:"* ]]; then
            expect "$interface does not size its headroom for $metres m" "Cable len: $metres$"
        else
            skipped "the cable length, which mlnx_qos did not show"
        fi
        while read -r dscp priority; do
            expect "$interface does not map DSCP $dscp to priority $priority" \
                "prio:$priority dscp:([0-9]+,)*0?$dscp,"
        done < <(classes)
    fi
    [[ -z ${setting[pause_storm_ms]:-} ]] || nvidia_pause_storms "$interface"
}

# A NIC whose host has hung stops sending pauses after this long.
nvidia_pause_storms() {
    local limit_ms=${setting[pause_storm_ms]}
    if ! output=$(ethtool --get-tunable "$1" pfc-prevention-tout 2>&1); then
        skipped "the limit on pause storms, which $1 does not have"
    elif [[ $action == check && -n $output ]]; then
        expect "$1 does not stop a pause storm after $limit_ms ms" ": $limit_ms$"
    elif [[ $action == check ]]; then
        skipped "the limit on pause storms, which ethtool did not show"
    else
        change ethtool --set-tunable "$1" pfc-prevention-tout "$limit_ms"
    fi
}

nvidia_roce() {
    local port=$1 ecn=/sys/class/net/${found_interface[$1]}/ecn rdma=${found_rdma[$1]} reacts=1
    # These two switch on whichever algorithm the card runs, and not only DCQCN.
    [[ ${setting[congestion_control]} != none ]] || reacts=0
    hold "$ecn/roce_rp/enable/${setting[data_priority]}" $reacts
    hold "$ecn/roce_np/enable/${setting[data_priority]}" $reacts
    hold "$ecn/roce_np/cnp_dscp" "${setting[control_dscp]}"
    hold "$ecn/roce_np/cnp_802p_prio" "${setting[control_priority]}"
    [[ -n $rdma ]] || return 0
    hold "/sys/class/infiniband/$rdma/tc/1/traffic_class" "$(type_of_service)"
    if is_spectrum_x; then spectrum_x "$port"; else spectrum_x_leftovers; fi
}
