"""An irregular SONiC fabric, as people write one: its own names, classes and numbers.

Four rails, two spines with an ASN each, two generations of server, uneven uplinks and a missing
cable. `routing` keeps BGP in frr.conf, or in config_db.json for either of SONiC's two daemons.
"""

import json

from tests.adopt.importing import cable_list

LEAVES = [f"leaf-r{rail}" for rail in range(1, 5)]
SPINES = ["agg-a", "agg-b"]
SERVERS = [f"gpu-0{n}" for n in range(1, 5)] + ["old-01", "old-02"]
MISSING = ("leaf-r2", "Ethernet260", "agg-a", "Ethernet20")
PASSWORD, COMMUNITY, TACACS_KEY = "Tr0ub4dor&3", "n0t-public", "tac-s3cret"
ASNS = {name: 65101 + n for n, name in enumerate(LEAVES)} | {"agg-a": 65001, "agg-b": 65002}


def links():
    """Both ends, the speed, and the first address of the /31."""
    for rail, leaf in enumerate(LEAVES):
        for n, server in enumerate(SERVERS):
            nic, gbps = (f"rail{rail}", 400) if n < 4 else (f"ens{rail + 1}np0", 200)
            yield (server, nic, leaf, f"Ethernet{4 * n}"), gbps, f"10.{rail + 1}.0.{2 * n}"
        for n, spine in enumerate(["agg-a", "agg-a", "agg-b", "agg-b", "agg-b"][: 4 + (rail == 0)]):
            far = 16 * rail + 4 * (n % 2) + 8 * (n == 4)
            yield (
                (leaf, f"Ethernet{256 + 4 * n}", spine, f"Ethernet{far}"),
                400,
                f"10.9.{rail}.{2 * n}",
            )


def _ports(switch):
    """Name, speed, own address, far device, far port, far address."""
    for ends, gbps, first in links():
        stem, _, last = first.rpartition(".")
        lower, upper = f"{stem}.{int(last) + 1}", first
        if ends[0] == switch:
            yield ends[1], gbps, lower, ends[2], ends[3], upper
        elif ends[2] == switch:
            yield ends[3], gbps, upper, ends[0], ends[1], lower


def _loopback(switch):
    return f"10.255.0.{list(ASNS).index(switch) + 1}"


def _qos_tables():
    identity = {str(n): str(n) for n in range(8)}
    wred = {"ecn": "ecn_all"}
    for colour in ("green", "yellow", "red"):
        wred |= {f"wred_{colour}_enable": "true", f"{colour}_drop_probability": "5"}
        wred |= {f"{colour}_min_threshold": "131072", f"{colour}_max_threshold": "262144"}
    lossless = {"pool": "ingress_lossless_pool", "xon": "19456", "dynamic_th": "0"}
    return {
        "DSCP_TO_TC_MAP": {
            "AI": {str(d): {32: "4", 34: "4", 46: "5"}.get(d, "0") for d in range(64)}
        },
        "TC_TO_QUEUE_MAP": {"AI": identity},
        "TC_TO_PRIORITY_GROUP_MAP": {"AI": dict.fromkeys(identity, "0") | {"4": "4"}},
        "MAP_PFC_PRIORITY_TO_QUEUE": {"AI": identity},
        "SCHEDULER": {
            "rest": {"type": "DWRR", "weight": "20"},
            "rdma": {"type": "DWRR", "weight": "80"},
            "cnp": {"type": "STRICT"},
        },
        "WRED_PROFILE": {"RDMA_ECN": wred},
        "BUFFER_POOL": {
            "ingress_lossless_pool": {"size": "67737959", "type": "ingress", "mode": "dynamic"},
            "ingress_lossy_pool": {"size": "67737959", "type": "ingress", "mode": "dynamic"},
            "egress_lossless_pool": {"size": "158229504", "type": "egress", "mode": "dynamic"},
            "egress_lossy_pool": {"size": "67737959", "type": "egress", "mode": "dynamic"},
        },
        "BUFFER_PROFILE": {
            "ingress_lossy_profile": {"pool": "ingress_lossy_pool", "size": "0", "dynamic_th": "3"},
            "egress_lossless_profile": {
                "pool": "egress_lossless_pool",
                "size": "0",
                "dynamic_th": "7",
            },
            "egress_lossy_profile": {
                "pool": "egress_lossy_pool",
                "size": "9216",
                "dynamic_th": "7",
            },
            "pg_lossless_400000_40m_profile": lossless | {"size": "303104", "xoff": "283648"},
            "pg_lossless_200000_40m_profile": lossless | {"size": "177152", "xoff": "157696"},
        },
    }


def config_db(switch, routing):
    number = list(ASNS).index(switch) + 1
    metadata = {
        "hostname": switch,
        "bgp_asn": str(ASNS[switch]),
        "mac": f"02:00:00:00:01:0{number}",
    }
    metadata |= {"hwsku": "Mellanox-SN5600-O128", "platform": "x86_64-nvidia_sn5600-r0"}
    metadata |= {"buffer_model": "traditional"} | {
        "frr.conf": {"docker_routing_config_mode": "split-unified"},
        "frrcfgd": {"docker_routing_config_mode": "unified", "frr_mgmt_framework_config": "true"},
        "bgpcfgd": {},
    }[routing]
    db = {
        "DEVICE_METADATA": {"localhost": metadata},
        "MGMT_PORT": {"eth0": {"admin_status": "up"}},
        "MGMT_INTERFACE": {f"eth0|192.0.2.{10 + number}/24": {"gwaddr": "192.0.2.1"}},
        "LOOPBACK_INTERFACE": {"Loopback0": {}, f"Loopback0|{_loopback(switch)}/32": {}},
        "SNMP_COMMUNITY": {COMMUNITY: {"TYPE": "RO"}},
        "TACPLUS": {"global": {"passkey": TACACS_KEY}},
        "FEATURE": {"lldp": {"state": "enabled"}},
        "CABLE_LENGTH": {"AZURE": {}},
        "PFC_WD": {"GLOBAL": {"POLL_INTERVAL": "100"}},
        **_qos_tables(),
    }

    def put(table, key, **fields):
        db.setdefault(table, {})[key] = fields

    for first in range(0, 512, 4):
        cage, half = first // 8 + 1, first % 8 // 4
        lanes = ",".join(str(first + lane) for lane in range(4))
        put(
            "PORT", f"Ethernet{first}", alias=f"etp{cage}{'ab'[half]}", index=str(cage), lanes=lanes
        )
        db["PORT"][f"Ethernet{first}"] |= {"speed": "400000", "fec": "rs", "admin_status": "down"}
    for port, gbps, address, far, far_port, _ in _ports(switch):
        mtu = "9216" if far in ASNS else "9100"
        db["PORT"][port] |= {"admin_status": "up", "speed": f"{gbps}000", "mtu": mtu}
        if routing == "bgpcfgd" and far not in ASNS:  # It announces only VLANs' subnets.
            vlan = str(100 + SERVERS.index(far))
            put("VLAN", f"Vlan{vlan}", vlanid=vlan)
            put("VLAN_MEMBER", f"Vlan{vlan}|{port}", tagging_mode="untagged")
            put("VLAN_INTERFACE", f"Vlan{vlan}")
            put("VLAN_INTERFACE", f"Vlan{vlan}|{address}/31")
        else:
            put("INTERFACE", port)
            put("INTERFACE", f"{port}|{address}/31")
        put("DEVICE_NEIGHBOR", port, name=far, port=far_port)
        db["CABLE_LENGTH"]["AZURE"][port] = "40m"
        maps = ("dscp_to_tc_map", "tc_to_queue_map", "tc_to_pg_map", "pfc_to_queue_map")
        put("PORT_QOS_MAP", port, **dict.fromkeys(maps, "AI"), pfc_enable="4", pfcwd_sw_enable="4")
        put("QUEUE", f"{port}|0", scheduler="rest")
        put("QUEUE", f"{port}|4", scheduler="rdma", wred_profile="RDMA_ECN")
        put("QUEUE", f"{port}|5", scheduler="cnp")
        put("BUFFER_PG", f"{port}|0", profile="ingress_lossy_profile")
        put("BUFFER_PG", f"{port}|4", profile=f"pg_lossless_{gbps}000_40m_profile")
        put("BUFFER_QUEUE", f"{port}|0-3", profile="egress_lossy_profile")
        put("BUFFER_QUEUE", f"{port}|4", profile="egress_lossless_profile")
        put("PFC_WD", port, action="drop", detection_time="200", restoration_time="200")
    if switch in SPINES:
        for pool in ("ingress_lossless_pool", "ingress_lossy_pool", "egress_lossy_pool"):
            db["BUFFER_POOL"][pool]["size"] = "52161690"
    _bgp_tables(put, switch, routing)
    return db


def _peers(switch):
    return [(address, ASNS[far]) for *_, far, _, address in _ports(switch) if far in ASNS]


def _bgp_tables(put, switch, routing):
    if routing == "bgpcfgd":
        for address, asn in _peers(switch):
            put("BGP_NEIGHBOR", address, asn=str(asn), admin_status="up", keepalive="3")
    if routing != "frrcfgd":
        return
    identity = {"local_asn": str(ASNS[switch]), "router_id": _loopback(switch)}
    put("BGP_GLOBALS", "default", **identity, load_balance_mp_relax="true")
    put("BGP_GLOBALS_AF", "default|ipv4_unicast", max_ebgp_paths="64")
    put("ROUTE_REDISTRIBUTE", "default|connected|bgp|ipv4", route_map=["OURS"])
    put("ROUTE_MAP", "OURS|10", route_operation="permit", match_prefix_set="OURS")
    put("PREFIX", "OURS|10|10.0.0.0/8|24..32", action="permit")
    put("BGP_PEER_GROUP", "default|CLOS", auth_password=PASSWORD)
    put("BGP_PEER_GROUP_AF", "default|CLOS|ipv4_unicast", admin_status="up")
    for address, asn in _peers(switch):
        put("BGP_NEIGHBOR", f"default|{address}", asn=str(asn), peer_group_name="CLOS")


def frr_conf(switch):
    lines = ["frr defaults datacenter", f"hostname {switch}", "log syslog informational", "!"]
    lines += [f"router bgp {ASNS[switch]}", f" bgp router-id {_loopback(switch)}"]
    lines += [" bgp bestpath as-path multipath-relax", " neighbor CLOS peer-group"]
    lines += [f" neighbor CLOS password {PASSWORD}", f" ! ask noc for {PASSWORD}"]
    for address, asn in _peers(switch):
        lines += [f" neighbor {address} remote-as {asn}", f" neighbor {address} peer-group CLOS"]
    lines += [" address-family ipv4 unicast", "  redistribute connected", "  maximum-paths 64"]
    if switch in LEAVES:
        lines += [f"  aggregate-address 10.{LEAVES.index(switch) + 1}.0.0/24 summary-only"]
    return "\n".join([*lines, " exit-address-family", "exit", ""])


def cables():
    return [ends for ends, _, _ in links() if ends != MISSING]


def lldp_table(switch, laid):
    """`show lldp table`. SONiC's neighbours give their ports' aliases."""
    rows = [(a_port, b, b_port) for a, a_port, b, b_port in laid if a == switch]
    rows += [(b_port, a, a_port) for a, a_port, b, b_port in laid if b == switch]
    lines = [
        f"admin@{switch}:~$ show lldp table",
        "LocalPort  RemoteDevice  RemotePortID  Capability  RemotePortDescr",
    ]
    for port, far, far_port in [*rows, ("eth0", "oob-1", "Gi1/0/7")]:
        if far in ASNS:
            first = int(far_port.removeprefix("Ethernet"))
            far_port = f"etp{first // 8 + 1}{'ab'[first % 8 // 4]}"
        if far.startswith("gpu") and ":" not in far_port:  # lldpd sends a MAC as the port id.
            lines.append(f"{port}  {far}  02:00:00:00:00:99  S  {far_port}")
        else:
            lines.append(f"{port}  {far}.example.net  {far_port}  BR")
    return "\n".join(lines) + "\n"


def saved(routing="frr.conf", change=lambda switch, db: None):
    """A flat folder with a cable list. `change` may edit each switch's tables."""
    files = {"patching.csv": cable_list(cables())}
    for switch in ASNS:
        db = config_db(switch, routing)
        change(switch, db)
        files[f"{switch}_config_db.json"] = json.dumps(db, indent=1)
        if routing == "frr.conf":
            files[f"{switch}_frr.conf"] = frr_conf(switch)
    return files
