"""Writes toy.conf from the vendor-neutral plans."""

from fabricgen.intent.classes import class_plan
from fabricgen.render.bgp import bgp_plan
from fabricgen.render.renderer import Renderer


class ToyRenderer(Renderer):
    """One toy.conf for each switch."""

    def render(self, topology, devices, templates):
        for switch in devices:
            text = templates.render(
                "toyos/toy.conf.j2",
                device=switch,
                mtus={name: topology.port_mtu(port) for name, port in switch.ports.items()},
                classes=class_plan(topology.intent, topology.settings(switch).qos),
                bgp=bgp_plan(topology, switch),
            )
            yield f"configs/{switch.name}/toy.conf", text


RENDERER = ToyRenderer()
