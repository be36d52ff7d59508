# shellcheck shell=bash
# Finding each port by its PCI address, its MAC or its name, and giving it its names.
# A build puts what follows this heading into fabricgen-nic, in place of its `source` line.

# For each port: what the kernel has now, and why the port must wait for the next boot, if it must.
found_pci=() found_interface=() found_rdma=() not_ready=()
pci_devices=$root/sys/bus/pci/devices

# Prints the PCI address of what a link in sysfs leads to. A virtual device has none.
pci_of() { [[ ! -e $1/device ]] || basename "$(readlink -f "$1/device")"; }

# name_in FOLDER PREFERRED: prints the entry's name. Those with a dot are IPoIB's children.
name_in() {
    local path
    if [[ -e $1/$2 ]]; then
        echo "$2"
        return 0
    fi
    for path in "$1"/*; do
        if [[ -e $path && ${path##*/} != *.* ]]; then
            echo "${path##*/}"
            return 0
        fi
    done
}

pci_of_mac() {
    local path
    for path in "$root"/sys/class/net/*; do
        # A VLAN and a bond have their NIC's MAC too, but no device.
        if [[ -e $path/device ]] && grep -qsxi -- "$1" "$path/address"; then
            pci_of "$path"
            return 0
        fi
    done
}

find_ports() {
    local port
    for port in "${!interfaces[@]}"; do find_port "$port"; done
    for port in "${!interfaces[@]}"; do
        [[ -z ${found_interface[port]} ]] ||
            require_free_name net "${interfaces[port]}" "${found_interface[port]}" ip iproute2
        [[ ${rdma_devices[port]} == - || -z ${found_rdma[port]} ]] ||
            require_free_name infiniband "${rdma_devices[port]}" "${found_rdma[port]}" rdma iproute2
    done
}

find_port() {
    local port=$1 name=${interfaces[$1]} pci=${stated_pci[$1]} mac=${stated_mac[$1]}
    found_pci[port]="" found_interface[port]="" found_rdma[port]="" not_ready[port]=""
    if [[ -n $pci && -e $pci_devices/$pci ]]; then
        describe_port "$port" "$pci"
    elif [[ -n $pci && -e $pci_devices/${pci%.*}.0 ]]; then
        found_pci[port]=$pci
        not_ready[port]="does not exist, since its card is not split"
        [[ -n ${setting[split_lanes]:-} ]] ||
            missing "the port at $pci ($name); split its card with the maker's tool"
    elif [[ -z $pci && -n $mac ]]; then
        pci=$(pci_of_mac "$mac")
        if [[ -n $pci ]]; then describe_port "$port" "$pci"; else missing "a NIC with MAC $mac ($name)"; fi
    elif [[ -e $root/sys/class/net/$name/device ]]; then
        describe_port "$port" "$(pci_of "$root/sys/class/net/$name")"
    elif [[ -d $root/sys/class/net/$name ]]; then
        found_interface[port]=$name
        [[ ${rdma_devices[port]} == - ]] || found_rdma[port]=${rdma_devices[port]}
    else
        missing "the interface $name${pci:+, and a card at $pci}; run 'fabricgen nics' and build again"
    fi
}

describe_port() {
    local port=$1 pci=$2 name=${interfaces[$1]} wanted=InfiniBand layer
    found_pci[port]=$pci
    found_interface[port]=$(name_in "$pci_devices/$pci/net" "$name")
    found_rdma[port]=$(name_in "$pci_devices/$pci/infiniband" "${rdma_devices[port]}")
    if is_ethernet; then wanted=Ethernet; fi
    layer=$(cat "$root/sys/class/infiniband/${found_rdma[port]}/ports/1/link_layer" 2>/dev/null) ||
        layer=$wanted
    if [[ $layer != "$wanted" ]]; then
        not_ready[port]="runs $layer, not $wanted"
    elif [[ -z ${found_interface[port]} ]]; then
        missing "an interface on the card at $pci ($name); load its driver, and for InfiniBand ib_ipoib"
    elif [[ -z ${found_rdma[port]} && ${rdma_devices[port]} != - ]]; then
        missing "an RDMA device on the card at $pci ($name); load its RDMA driver"
    fi
    if [[ ${found_interface[port]} != "$name" ]] && serves_the_host "${found_interface[port]}"; then
        missing "a free card at $pci ($name): ${found_interface[port]} is in a bond or has the default route"
    fi
}

# A wrong address in the inventory must not take the front-end NIC away.
serves_the_host() {
    [[ -n $1 ]] || return 1
    [[ -e $root/sys/class/net/$1/master ]] ||
        grep -qsE "^$1[[:space:]]+00000000[[:space:]]" "$root/proc/net/route"
}

# require_free_name CLASS WANTED FOUND PROGRAM PACKAGE
require_free_name() {
    local holder=$root/sys/class/$1/$2 pci
    [[ $2 != "$3" ]] || return 0
    needs "$4" "$5"
    [[ -e $holder ]] || return 0
    pci=$(pci_of "$holder")
    [[ -n $pci && " ${found_pci[*]} " == *" $pci "* ]] ||
        missing "a free name for $3: $2 is a device outside the fabric; choose another in the inventory"
}

rename_interface() {
    change ip link set dev "$1" down
    # udev often gives an interface its other possible names too, and the kernel then refuses them.
    ip link property del dev "$1" altname "$2" 2>/dev/null || true
    change ip link set dev "$1" name "$2"
}

# Each device first takes a name that nothing has, so that two of them can swap.
rename_ports() {
    local port renamed_interfaces=() renamed_rdma=()
    for port in "${!interfaces[@]}"; do
        if [[ -n ${found_interface[port]} && ${found_interface[port]} != "${interfaces[port]}" ]]; then
            rename_interface "${found_interface[port]}" "fabricgen$port"
            renamed_interfaces+=("$port")
        fi
        [[ -n ${found_rdma[port]} && ${rdma_devices[port]} != - ]] || continue
        if [[ ${found_rdma[port]} != "${rdma_devices[port]}" ]]; then
            change rdma dev set "${found_rdma[port]}" name "fabricgen$port"
            renamed_rdma+=("$port")
        fi
    done
    for port in "${renamed_interfaces[@]}"; do
        rename_interface "fabricgen$port" "${interfaces[port]}"
        change ip link set dev "${interfaces[port]}" up
        found_interface[port]=${interfaces[port]}
    done
    for port in "${renamed_rdma[@]}"; do
        change rdma dev set "fabricgen$port" name "${rdma_devices[port]}"
        found_rdma[port]=${rdma_devices[port]}
    done
}

compare_names() {
    local port
    for port in "${!interfaces[@]}"; do
        [[ -z ${not_ready[port]} ]] || continue
        [[ ${found_interface[port]} == "${interfaces[port]}" ]] ||
            differs "${interfaces[port]} is called ${found_interface[port]}"
        [[ ${rdma_devices[port]} == - || ${found_rdma[port]} == "${rdma_devices[port]}" ]] ||
            differs "the RDMA device of ${interfaces[port]} is ${found_rdma[port]}, not ${rdma_devices[port]}"
    done
}
