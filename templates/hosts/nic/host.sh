# shellcheck shell=bash
# What is the same on every NIC: the kernel's settings, RDMA-CM's defaults and GPUDirect RDMA.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

host_preflight() {
    if [[ ${setting[transport]} == roce && ! -d $root/sys/kernel/config/rdma_cm ]]; then
        modprobe --dry-run rdma_cm 2>/dev/null || missing "the kernel module rdma_cm"
    fi
    if lacks_peer_memory && ! modprobe --dry-run nvidia-peermem 2>/dev/null; then
        missing "GPUDirect RDMA; install NVIDIA's open GPU driver, or the module nvidia-peermem"
    fi
}

# With several NICs, each must answer ARP for its own address only, and accept any source.
multi_rail_port() {
    local folder=/proc/sys/net/ipv4/conf/$1
    hold "$folder/arp_ignore" 1
    hold "$folder/arp_announce" 2
    hold "$folder/rp_filter" 2
    hold "$folder/accept_local" 1
}

rdma_cm_defaults() {
    local folder=/sys/kernel/config/rdma_cm/$1
    [[ -d $root/sys/kernel/config/rdma_cm ]] || change modprobe rdma_cm
    in_configfs "$folder" rdma_cm_port "$folder/ports/1"
}

rdma_cm_port() {
    hold "$1/default_roce_mode" "RoCE v2"
    hold "$1/default_roce_tos" "$(type_of_service)"
}

# The open kernel driver can use DMA-BUF instead, and then lacks nothing.
lacks_peer_memory() {
    [[ ${setting[gpudirect]:-} == nvidia && ! -d $root/sys/module/nvidia_peermem ]] &&
        ! grep -qs 'Open Kernel Module' "$root/proc/driver/nvidia/version"
}

gpudirect() {
    lacks_peer_memory || return 0
    change modprobe nvidia-peermem
    [[ $action == apply ]] || differs "GPUDirect RDMA needs nvidia-peermem or the open driver"
}

# These need the BIOS or the boot loader, so `apply` leaves them alone.
check_peer_to_peer() {
    local bridges
    if [[ ${setting[gpudirect]} == amd ]] && ! grep -qsw 'iommu=pt' "$root/proc/cmdline"; then
        differs "GPU-to-NIC transfers need iommu=pt on the kernel command line"
    fi
    if ! bridges=$(lspci -vvv 2>/dev/null) || [[ $bridges == *"<access denied>"* ]]; then
        skipped "PCIe ACS, which needs lspci, run as root"
    elif [[ $bridges == *ACSCtl:?SrcValid+* ]]; then
        differs "PCIe ACS is on, so GPU-to-NIC transfers detour through the CPU"
    fi
}
