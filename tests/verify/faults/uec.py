"""Ultra Ethernet: uec.yaml, the NIC's classes, and the switch's side of them."""

from tests.verify.seeding import Seed, put, remove, replace, small, together

UEC = small({"type": "uec"})
UEC_FILE, NIC = "hosts/gpu002/uec.yaml", "hosts/gpu002/nic.conf"
DB = "configs/spine01/config_db.json"


def host(name, check, edit):
    return Seed(name, UEC, "gpu002", check, edit)


def switch(name, check, *keys_and_value, severity="error"):
    return Seed(name, UEC, "spine01", check, put(DB, *keys_and_value), severity)


def in_both_files(kind, key, value):
    return together(
        put(UEC_FILE, "classes", kind, key, value),
        replace(NIC, rf"{kind}_{key} \d+", f"{kind}_{key} {value}"),
    )


SEEDS = [
    host("uec.yaml is missing", "syntax", remove(UEC_FILE)),
    host("an unknown profile", "syntax", put(UEC_FILE, "profile", "ai-max")),
    host("an unknown key", "syntax", put(UEC_FILE, "sprayng", True)),
    host("an unknown class", "syntax", put(UEC_FILE, "classes", "bulk", {"dscp": 8})),
    host("no trimmed class", "platform", put(UEC_FILE, "classes", "trimmed", None)),
    host("the reference code's data DSCP", "nic-qos", in_both_files("data", "dscp", 0)),
    host("another trimmed DSCP", "nic-qos", in_both_files("trimmed", "dscp", 12)),
    host("another control DSCP", "nic-qos", in_both_files("control", "dscp", 48)),
    host("control shares the data's priority", "nic-qos", in_both_files("control", "priority", 1)),
    host("a NIC set up for RoCE", "nic-qos", replace(NIC, "transport uec", "transport roce")),
    switch("a spine does not trim", "trimming", "SWITCH_TRIMMING", None),
    switch("trims to best effort", "trimming", "SWITCH_TRIMMING", "GLOBAL", "queue_index", "0"),
    switch("trimmed packets wait with data", "trimming", "DSCP_TO_TC_MAP", "FABRIC", "11", "1"),
    switch(
        "the profile drops",
        "trimming",
        *("BUFFER_PROFILE", "egress_trim_profile", "packet_discard_action", "drop"),
    ),
    switch(
        "trimmed packets are trimmed again",
        "trimming",
        *("BUFFER_QUEUE", "Ethernet0|2-6", "profile", "egress_trim_profile"),
    ),
    switch("data in best effort", "lossless-chain", "DSCP_TO_TC_MAP", "FABRIC", "10", "0"),
    switch("credits wait with data", "control-class", "DSCP_TO_TC_MAP", "FABRIC", "46", "1"),
    switch("no ECN for NSCC", "ecn", "QUEUE", "Ethernet0|1", "wred_profile", None),
    Seed(
        "the hash ignores the entropy",
        small({"type": "uec", "switch": "sn5600"}),
        "spine01",
        "load-balancing",
        put(DB, "SWITCH_HASH", "GLOBAL", "ecmp_hash", ["SRC_IP", "DST_IP"]),
    ),
]
