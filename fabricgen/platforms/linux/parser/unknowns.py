"""What netplan's keys that the parser does not model may change, after netplan's own parser."""

from fabricgen.network.location import Topic
from fabricgen.network.parsing.unknowns import HARMLESS, LINK, Unknowns

OF_ANOTHER_INTERFACE = frozenset({Topic.ADDRESS, Topic.MTU, Topic.HOST_ROUTE})
"""The NIC's addresses are those of a bond, a bridge or a VLAN, or come from DHCP."""
HOST_ROUTES = frozenset({Topic.HOST_ROUTE})

UNKNOWNS = Unknowns(
    effects=(
        (r"match|set-name|link-local|nameservers|infiniband-mode|renderer|macaddress", HARMLESS),
        (r"dhcp-identifier|(dhcp[46]|ra)-overrides|gateway6|optional-addresses", HARMLESS),
        (
            r"ipv6-(address-generation|address-token|mtu|privacy)|wakeonwlan|[\w-]+-offload",
            HARMLESS,
        ),
        (r"hairpin|port-mac-learning|neigh-suppress", HARMLESS),
        (r"virtual-function-count|delay-virtual-functions-rebind", HARMLESS),
        (r"routes (congestion-window|advertised-(receive-window|mss))", HARMLESS),
        (r"routes|routing-policy", HOST_ROUTES),
        (r"auth", LINK),
        (r".*", OF_ANOTHER_INTERFACE),
    ),
    keywords="""
        accept-ra activation-mode addresses bonds bridges critical dhcp4 ethernets from gateway4
        infiniband-mode link link-local macaddress match metric mtu nameservers on-link optional
        priority renderer routes routing-policy scope set-name table version via vlans vrfs
    """,
)
