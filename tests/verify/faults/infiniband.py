"""The files of an InfiniBand subnet manager."""

from tests.verify.seeding import TENANTS, Seed, append, remove, replace, small

PLAIN = small({"type": "infiniband"})
TENANTED = small({"type": "infiniband"}, tenants=TENANTS)
UPSTREAM = small({"type": "infiniband"}, infiniband={"subnet_manager": "opensm"})
FAT_TREE = small(
    {"type": "infiniband"}, infiniband={"subnet_manager": "opensm", "routing_engine": "ftree"}
)
SHARP = small({"type": "infiniband", "sharp": True})
DRAINED = small({"type": "infiniband"}, drained=["spine02"])
MASTER, STANDBY, ROOTS, PARTITIONS, POLICY = (
    f"infiniband/{name}.conf"
    for name in ("opensm", "opensm-standby", "root_guid", "partitions", "qos-policy")
)
NCCL = "hosts/gpu003/nccl.conf"


def rooted_at(switch):
    return lambda build: append(ROOTS, f"0x{build.topology.devices[switch].guid:016x}")(build)


def master(name, check, pattern, replacement, intent=PLAIN):
    return Seed(name, intent, "gpu001", check, replace(MASTER, pattern, replacement))


def partition(name, check, pattern, replacement, device="gpu001", count=1):
    return Seed(name, TENANTED, device, check, replace(PARTITIONS, pattern, replacement, count))


SEEDS = [
    master("a mistyped option", "syntax", "^routing_engine", "routing_engin"),
    master("`qos yes` leaves QoS off", "syntax", "qos TRUE", "qos yes"),
    Seed("the root file is missing", PLAIN, "gpu001", "references", remove(ROOTS)),
    Seed("a root is left out", PLAIN, "spine02", "root-guids", replace(ROOTS, ".*spine02\n", "")),
    Seed("no roots", PLAIN, "gpu001", "root-guids", replace(ROOTS, "^0x.*\n", "", 0)),
    Seed("a leaf is a root", PLAIN, "leaf03", "root-guids", rooted_at("leaf03")),
    Seed("a drained root", DRAINED, "spine02", "root-guids", rooted_at("spine02")),
    master("no root file", "root-guids", "^root_guid_file.*\n", ""),
    master("minhop", "credit-loops", "engine .*", "engine minhop", UPSTREAM),
    master("NVIDIA's engine upstream", "credit-loops", "engine .*", "engine ar_updn", UPSTREAM),
    master("ftree with an LMC", "credit-loops", "lmc 0", "lmc 1", FAT_TREE),
    Seed("no partition file", TENANTED, "gpu001", "references", remove(PARTITIONS)),
    partition("a partition is not ended", "platform", " ; # gpu002", " # gpu002"),
    partition("a line of over 4096 bytes", "platform", "(# gpu001 mlx5_0)", r"\1" + "." * 4096),
    partition("a mistyped defmember", "syntax", "defmember", "defmembr"),
    partition("limited members", "partitions", "defmember=full", "defmember=limited"),
    partition("the key is not in slot 0", "partitions", " indx0,", ""),
    partition("no IPoIB", "partitions", "indx0, ipoib,", "indx0,"),
    partition("a rate above the links'", "platform", "indx0,", "indx0, rate=23,"),
    partition("the default partition is open", "partitions", "ALL=limited", "ALL=full"),
    partition("the manager is limited", "partitions", ", SELF=full", ""),
    partition("two tenants share a key", "partitions", "blue=0x0102", "blue=0x0101"),
    partition("a node GUID", "partitions", "01(, # gpu004 mlx5_0)", r"00\1", "gpu004"),
    partition("a port is left out", "partitions", ".*, # gpu004 mlx5_3\n", "", "gpu004"),
    partition(
        "a port in another tenant",
        "partitions",
        r"(red=.*\n)((?:.*\n)*?)(.*, # gpu004 mlx5_0\n)",
        r"\1\3\2\3",
        "gpu004",
    ),
    master("no enforcement", "partitions", "enforce both", "enforce off", TENANTED),
    master("static routing on every switch", "service-levels", "ar_updn,", ""),
    Seed(
        "the level does not adapt",
        PLAIN,
        "gpu001",
        "service-levels",
        append(MASTER, "ar_sl_mask 0x1"),
    ),
    master("the level is dropped", "service-levels", "sl2vl 0,1,", "sl2vl 0,15,"),
    master("one lane", "service-levels", "max_op_vls 2", "max_op_vls 1"),
    master("QoS is off", "service-levels", "qos TRUE", "qos FALSE"),
    master("the lane has no weight", "service-levels", "1:224", "1:0"),
    Seed("a broken policy", PLAIN, "gpu001", "syntax", replace(POLICY, "end-qos-levels", "")),
    Seed(
        "the policy's level",
        PLAIN,
        "gpu001",
        "service-levels",
        replace(POLICY, "sl: 1", "sl: 2"),
        "warning",
    ),
    Seed("NCCL's level", PLAIN, "gpu003", "service-levels", replace(NCCL, "IB_SL=1", "IB_SL=0")),
    Seed(
        "NCCL does not adapt",
        PLAIN,
        "gpu003",
        "service-levels",
        replace(NCCL, "ROUTING=1", "ROUTING=0"),
    ),
    master("SHARP is off", "subnet-managers", "sharp_enabled 2", "sharp_enabled 1", SHARP),
    Seed("a foreign GUID", PLAIN, "gpu001", "subnet-managers", append(MASTER, "guid 0x1234")),
    Seed(
        "two masters",
        PLAIN,
        "gpu002",
        "subnet-managers",
        replace(STANDBY, "priority 7", "priority 14"),
    ),
    Seed(
        "the standby's key",
        PLAIN,
        "gpu002",
        "subnet-managers",
        append(STANDBY, "sm_key ${secret:SM_KEY}"),
    ),
    Seed(
        "the standby has no QoS",
        PLAIN,
        "gpu002",
        "service-levels",
        replace(STANDBY, "qos TRUE", ""),
    ),
]

SEEDS += [
    Seed(name, TENANTED, "gpu001", "subnet-managers", edit, "warning")
    for name, edit in {
        "ports tell their M_Key": replace("infiniband/opensm.conf", "_level 2", "_level 0"),
        "the SA trusts everyone": replace("infiniband/opensm.conf", "_model TRUE", "_model FALSE"),
    }.items()
]
