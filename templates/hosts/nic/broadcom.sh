# shellcheck shell=bash
# Broadcom Thor (`qos_tool: bnxt`): RoCE's congestion control. Its QoS is in dcb.sh.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

broadcom_roce() {
    local folder=/sys/kernel/config/bnxt_re/$1 file reacts=0
    [[ ${setting[congestion_control]} != dcqcn ]] || reacts=1
    change mkdir -p "$root$folder"
    for file in ecn_enable ecn_marking; do change hold "$folder/ports/1/cc/$file" $reacts; done
    for file in cc_mode disable_prio_vlan_tx apply; do change hold "$folder/ports/1/cc/$file" 1; done
    [[ $action == apply ]] || skipped "ECN on $1: the format of bnxt_re's files is not published"
}
