"""One small intent for each OS and fabric type, with most options in use somewhere."""

import yaml

_SERVER = {"id": "two-gpu", "source": "made up", "gpus": 2, "gpu": "h100", "nics": ["connectx-7"]}
_SITE = {
    "addressing": {"management": "192.0.2.0/24"},
    "system": {"ntp": ["192.0.2.1"], "dns": ["192.0.2.2"], "syslog": ["192.0.2.3"]},
}
_TENANTS = {"tenants": [{"name": "red", "id": 7, "servers": ["gpu[001-002]"]}]}
_ADDRESSED = {
    "inventory": {
        "ports": [
            {"device": "gpu001", "port": "rail0", "pci": "0000:18:00.0"},
            {"device": "gpu001", "port": "rail1", "pci": "0000:40:00.0"},
        ]
    }
}
_UNNUMBERED = {"routing": {"links": "unnumbered", "password_secret": "BGP_PASSWORD"}}


def _intent(fabric, nic="connectx-7", **keys):
    """Three two-GPU servers, on two leaves under two spines."""
    return yaml.safe_dump(
        {
            "name": "golden",
            "gpus": 6,
            "server": "two-gpu",
            "catalogue": {"servers": [_SERVER | {"nics": [nic]}]},
            "fabric": {"leaves": 2, "spines": 2, **fabric},
            **keys,
        }
    )


INTENTS = {
    "roce-sonic": _intent({"type": "roce"}, **_SITE, exports={"ztp_url": "http://192.0.2.1/ztp"}),
    "roce-sonic-tenants": _intent({"type": "roce"}, **_TENANTS, **_UNNUMBERED),
    "roce-eos": _intent({"type": "roce", "os": "eos"}, **_SITE),
    "roce-eos-tenants": _intent({"type": "roce", "os": "eos"}, **_TENANTS, **_UNNUMBERED),
    "roce-cumulus-tenants": _intent({"type": "roce", "os": "cumulus"}, **_TENANTS, **_SITE),
    "roce-frr": _intent({"type": "roce", "os": "frr"}),
    "spectrum-x": _intent({"type": "spectrum-x"}, "bluefield-3", **_ADDRESSED),
    "uec": _intent({"type": "uec"}, "pollara-400"),
    "infiniband-tenants": _intent({"type": "infiniband"}, **_TENANTS, **_ADDRESSED),
    "drivenets-tenants": _intent({"type": "drivenets"}, **_TENANTS, **_SITE),
}
