"""What the templates of a host's files may use."""

from fabricgen.platforms.linux.renderer import RoutedNic
from fabricgen.render.variables import CLASSES, DEVICE, TemplateVariables

_HOST = {
    **DEVICE,
    **CLASSES,
    "transport": "What the NICs speak: `roce`, `uec` or `infiniband`.",
    "vlan": "The VLAN tag that the host sends with, if its tenant has one on this fabric.",
    "congestion_control": "What the NICs run: the intent's choice, or `delay` on Spectrum-X.",
    "nic": "The [catalogue entry](intent.md#cataloguenics) of the host's NICs.",
    "server": "The [catalogue entry](intent.md#catalogueservers) of a GPU server, or else none.",
    "type_of_service": "The whole ToS byte of RDMA data: its DSCP, and the mark for ECN.",
    "mtu": "The MTU of the NICs, which IPoIB limits to 4092.",
}

VARIABLES = TemplateVariables(
    templates={
        "hosts/nccl.conf.j2": _HOST,
        "hosts/nic.conf.j2": _HOST,
        "hosts/uec.yaml.j2": _HOST,
        "hosts/netplan.yaml.j2": {
            **_HOST,
            "nics": "A [RoutedNic](#routednic) for each NIC that has an address.",
        },
    },
    objects={
        RoutedNic: {
            "name": "The interface's name.",
            "position": "Its place among the host's cabled ports, from 0.",
            "address": "Its address, as a [Prefix](#prefix).",
            "gateway": "The leaf's address as a number, or none if the whole fabric is on-link.",
            "table": "The number of its own routing table.",
            "destinations": "The prefixes that it reaches.",
        }
    },
)
