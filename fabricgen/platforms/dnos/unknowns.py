"""What DNOS's statements that the parser does not model may change.

DNOS has no public grammar, so these go by the sections of its public example configs.
"""

from fabricgen.network.location import Topic
from fabricgen.network.parsing.unknowns import (
    FILTER,
    HARMLESS,
    LAYER_2,
    LINK,
    LOSSLESS,
    QUEUES,
    ROUTES,
    TENANTS,
    Unknowns,
)

_PORT = r"interfaces \S+"
_QOS = LOSSLESS | QUEUES | {Topic.ECN, Topic.WATCHDOG}

UNKNOWNS = Unknowns(
    effects=(
        (r"interfaces (mgmt|ctrl|console|ipmi)\S*", HARMLESS),
        (rf"{_PORT} (description|ipv6-\S+|mpls|sflow|flow-monitoring)", HARMLESS),
        (rf"{_PORT} (access-list|urpf|flowspec)", FILTER),
        (rf"{_PORT} (bundle-id|vlan-\S+|l2-service)", LAYER_2),
        (rf"{_PORT} (speed|fec|breakout|carrier-delay|dampening)", LINK),
        (rf"qos|{_PORT} (qos|priority-flow-control)", _QOS),
        (r"system nc[pf] \d+ (description|model|serial-number)", HARMLESS),
        (r"system nc[pf]", LINK),
        (r"system|protocols (lldp|lacp|bfd|ldp|pim)|access-lists|routing-policy", HARMLESS),
        (r"protocols bgp \S+ address-family ipv4-unicast$", HARMLESS),
        (r"protocols|routing-options", ROUTES),
        (r"network-services", ROUTES | TENANTS),
    ),
    keywords="""
        address-family admin-state aggregate-address bgp breakout connected disabled dscp ecn
        enabled fec instance interface interfaces ipv4-address ipv4-unicast match max-threshold
        min-threshold mtu network-services policy priority-flow-control probability protocols qos
        queue redistribute router-id rule strict-priority summary-only system traffic-class
        traffic-class-map vlan-id vrf watchdog weight
    """,
    lookalikes="ipv6-address ipv6-unicast ebgp ibgp vrrp protocol rules",
    before_names="access-list description instance policy traffic-class traffic-class-map",
)
