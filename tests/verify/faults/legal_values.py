"""Values that look legal, and that an OS, Linux or NCCL cannot work with."""

from tests.verify.seeding import TENANTS, Seed, append, put, replace, small

SONIC, EOS = small(), small({"os": "eos"})
SONIC_TENANTS, EOS_TENANTS, CUMULUS_TENANTS = (
    small({"os": os}, tenants=TENANTS) for os in ("sonic", "eos", "cumulus")
)
MANAGED = small(addressing={"management": "192.0.2.0/24"})
RAIL_ONLY = "{gpus: 16, wiring: rail-only, fabric: roce}"
TABLES, FRR, EOS_CFG, NVUE = (
    f"configs/leaf02/{name}" for name in ("config_db.json", "frr.conf", "eos.cfg", "startup.yaml")
)
NCCL = "hosts/gpu001/nccl.conf"
WRED = (TABLES, "WRED_PROFILE", "ECN_400G")


def switch(name, intent, check, edit):
    return Seed(name, intent, "leaf02", check, edit)


def nccl(line, intent=SONIC, severity="error"):
    return Seed(line, intent, "gpu001", "nccl", append(NCCL, line), severity)


def same_mac(build):
    edits = (
        put(f"configs/{name}/config_db.json", "DEVICE_METADATA", "localhost", "mac", mac)
        for name, mac in (("leaf01", "02:00:00:00:00:0A"), ("leaf02", "02:00:00:00:00:0a"))
    )
    return {path: text for edit in edits for path, text in edit(build).items()}


SEEDS = [
    switch("red minimum above its maximum", SONIC, "platform",
           put(*WRED, "red_min_threshold", "9000000")),
    switch("yellow maximum below its minimum", SONIC, "platform",
           put(*WRED, "yellow_max_threshold", "1")),
    switch("MTU above what EOS takes", EOS, "platform", replace(EOS_CFG, "mtu 9000", "mtu 9500")),
    switch("management address without its port", MANAGED, "platform",
           put(TABLES, "MGMT_PORT", None)),
    switch("long name of a tunnel", SONIC_TENANTS, "platform",
           replace(TABLES, r'"vtep([|"])', r'"fabric-vtep\1', count=0)),
    switch("tunnel ends with one MAC", SONIC_TENANTS, "identities", same_mac),
    switch("wide number after an address", EOS_TENANTS, "syntax",
           replace(EOS_CFG, r"( rd [\d.]+):1$", r"\1:65536")),
    switch("RD is a word", EOS_TENANTS, "syntax", replace(EOS_CFG, r" rd .*", " rd foo")),
    switch("wide number after a wide ASN", SONIC_TENANTS, "syntax",
           replace(FRR, r"^( +)advertise ipv4 unicast$", r"\g<0>\n\1rd 65536:65536")),
    switch("VRF with a kernel table's name", CUMULUS_TENANTS, "platform",
           replace(NVUE, r"\bred\b", "local", count=0)),
    switch("VRF with a long name", CUMULUS_TENANTS, "platform",
           replace(NVUE, r"\bred\b", "red-training-team", count=0)),
    nccl("NCCL_IB_TIMEOUT=8"),
    nccl("NCCL_IB_RETRY_CNT=0"),
    nccl("NCCL_IB_RETRY_CNT=13", severity="warning"),
    nccl("NCCL_IB_GID_INDEX=1"),
    nccl("NCCL_IB_GID_INDEX=4"),
    nccl("NCCL_PROTO=Simple"),
    nccl("NCCL_MIN_NCHANNELS=32"),
    nccl("NCCL_SOCKET_IFNAME=lo"),
    nccl("NCCL_BUFFSIZE=8388608"),
    nccl("NCCL_P2P_PXN_LEVEL=0", RAIL_ONLY),
    nccl("NCCL_P2P_DISABLE=1", severity="warning"),
    nccl("NCCL_MAX_NCHANNELS=4", severity="warning"),
    Seed("one of two servers has other queue pairs", RAIL_ONLY, "gpu001", "nccl",
         replace(NCCL, "QPS_PER_CONNECTION=.*", "QPS_PER_CONNECTION=3")),
]  # fmt: skip
