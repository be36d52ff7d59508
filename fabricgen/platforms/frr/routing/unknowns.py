"""What FRR's commands that the parser does not model may change, after vtysh's command list."""

from fabricgen.network.location import Topic
from fabricgen.network.parsing.unknowns import (
    FILTER,
    HARMLESS,
    LAYER_2,
    PATHS,
    ROUTES,
    TENANTS,
    Unknowns,
)

_PORT = r"interface \S+( vrf \S+)?"
_BGP = r"router bgp \S+( vrf \S+)?"
_FAMILY = rf"{_BGP}( address-family (ipv4( unicast)?|l2vpn evpn))?"
_PEER = rf"{_FAMILY} neighbor \S+"
_EVPN = rf"{_BGP} address-family l2vpn evpn"
_ROUTE_MAP = r"route-map \S+ \S+ \d+"
_TOP_OR_VRF = r"(vrf \S+ )?"

UNKNOWNS = Unknowns(
    effects=(
        # Interfaces. An IGP or PBR does nothing here without the block that defines it.
        (rf"{_PORT} (ip(v6)? (ospf6?|router|rip|igmp|mld|pim|mroute|multicast|nhrp))", HARMLESS),
        (rf"{_PORT} (ipv6|isis|openfabric|ospf|babel|eigrp|delay|multicast|mpls|vrrp)", HARMLESS),
        (rf"{_PORT} (ip (irdp|msdp|hello-interval|hold-time|summary-address))", HARMLESS),
        (rf"{_PORT} (ip (authentication|host-routes)|bandwidth|link-params|ptm-enable)", HARMLESS),
        (rf"{_PORT} (evpn mh uplink|tunnel|link-detect|description)", HARMLESS),
        (rf"{_PORT} pbr-policy", FILTER),
        (rf"{_PORT} (evpn|ip address)", LAYER_2),
        # Routing policy
        (rf"{_ROUTE_MAP} set (tag|large-comm\S+|ipv6|label-index|atomic-aggregate)", HARMLESS),
        (rf"{_ROUTE_MAP} set (aggregator|forwarding-address|metric-type|originator-id)", HARMLESS),
        (rf"{_ROUTE_MAP} set (origin|weight|m(in-|ax-)?metric|metric|local-preference)", PATHS),
        (rf"{_ROUTE_MAP} set (aigp-metric|extcommunity bandwidth)", PATHS),
        (rf"{_ROUTE_MAP} set as-path prepend", PATHS),
        (rf"{_ROUTE_MAP} (set (extcommunity|extended-comm-list|evpn)|match evpn)", TENANTS),
        (r"route-map \S+ optimization", HARMLESS),
        # BGP's other families
        (rf"{_BGP} address-family (ipv6|ipv4 multicast|link-state|ipv4 unreachability)", HARMLESS),
        (rf"{_BGP} address-family ipv4 flowspec", FILTER),
        (rf"{_BGP} (address-family ipv4 vpn|vnc|vrf-policy)", TENANTS),
        (rf"{_EVPN} (vni|dup-addr-detection|flooding|advertise-(svi-ip|default-gw))", HARMLESS),
        (rf"{_EVPN} (advertise-(subnet|pip)|advertise ipv6|default-originate ipv6)", HARMLESS),
        (rf"{_EVPN} (ead-\S+|disable-ead-\S+|use-es-l3nhg|mac-vrf)", HARMLESS),
        # Neighbors
        (rf"{_PEER} (addpath-rx-paths-limit|disable-addpath-rx|dampening|rpki|aigp)", HARMLESS),
        (rf"{_PEER} (tcp-mss|ip-transparent|extended-optional-parameters|nexthop-local)", HARMLESS),
        (rf"{_PEER} (extended-link-bandwidth|disable-link-bw-encoding-ieee|timers)", HARMLESS),
        (rf"{_PEER} (sender-as-path-loop-detection|accept-own|encapsulation-\S+)", HARMLESS),
        (rf"{_PEER} (capability (fqdn|link-local)|maximum-prefix-out 0)", HARMLESS),
        (rf"{_EVPN} (?!neighbor \S+ (remote-as|interface|peer-group|local-as)|bgp )\S+", TENANTS),
        (rf"{_PEER} (addpath-tx-\S+|weight|graceful-shutdown)", PATHS),
        # The BGP process
        (rf"{_FAMILY} (bmp|bgp (dampening|fast-external-failover|minimum-holdtime))", HARMLESS),
        (
            rf"{_FAMILY} bgp (tcp-keepalive|route-map delay-timer|session-dscp|\S+-queue-\S+)",
            HARMLESS,
        ),
        (rf"{_FAMILY} bgp (default (subgroup\S+|\S+-capability|ipv6\S+|ipv4-multicast))", HARMLESS),
        (rf"{_FAMILY} bgp (listen limit|conditional-advertisement|enforce-first-as)", HARMLESS),
        (rf"{_FAMILY} bgp (cluster-id|client-to-client|route-reflector)", HARMLESS),  # iBGP only
        (rf"{_FAMILY} bgp (disable-ebgp-connected-route-check|reject-as-sets|retain)", HARMLESS),
        (rf"{_FAMILY} bgp (ipv6-auto-ra|labeled-unicast|lu|advertisement-delay)", HARMLESS),
        (rf"{_FAMILY} (segment-routing|sid vpn|sid export|label vpn|nexthop vpn)", HARMLESS),
        (rf"{_FAMILY} bgp (bestpath|always-compare-med|max-med|graceful-shutdown)", PATHS),
        (rf"{_FAMILY} (bgp default local-preference|redistribute \S+ metric \d+$)", PATHS),
        (rf"{_FAMILY} (rd vpn|rt vpn|route-target vpn|route-map vpn|export vpn)", TENANTS),
        (rf"{_FAMILY} import|{_BGP} bgp default l2vpn-evpn", ROUTES | TENANTS),
        # The rest of routing
        (rf"{_TOP_OR_VRF}(ipv6|ip (pim|igmp|msdp|mroute|multicast|ssmpingd|nht|irdp))", HARMLESS),
        (rf"{_TOP_OR_VRF}(ip )?router-id", frozenset({Topic.ROUTER_ID})),
        (rf"{_TOP_OR_VRF}(vni|netns)", TENANTS),
        (rf"{_TOP_OR_VRF}(ip protocol (?!bgp|any|static)\S+|description|mpls|rpki)", HARMLESS),
        (r"router (ospf6|ripng|pim6?)", HARMLESS),
        (r"bgp graceful-shutdown", PATHS),
        # These only define what another statement may use, or tune a daemon.
        (
            r"access-list|mac access-list|bgp (large-|ext)community-list|bgp community alias",
            HARMLESS,
        ),
        (r"ip (large-|ext)community-list|ip prefix-list sequence-number|pbr|pbr-map", HARMLESS),
        (r"nexthop-group|key chain|affinity-map|segment-routing|l2vpn|pseudowire|evpn", HARMLESS),
        (r"bgp (route-map|update-delay|\S+-queue-limit|session-dscp|send-extra-data)", HARMLESS),
        (r"bgp (graceful-restart\S*|snmp|local-mac|ipv6-auto-ra|advertisement-delay)", HARMLESS),
        (r"banner|username|terminal|allow-\S+|ptm-enable|log-filter|dump|vrrp|nhrp", HARMLESS),
        (
            r"line vty|bfd|mgmt|quit|list|find|show|output|echo|watchfrr|smux|sharp|log extended",
            HARMLESS,
        ),
        (r"router|route-map|bgp|vrf|ip", ROUTES),
        (_PORT, ROUTES | FILTER),
    ),
    keywords="""
        access-list activate address address-family advertise advertise-all-vni
        advertisement-interval aggregate-address allowas-in as-path bestpath bgp blackhole
        capability community community-list connected continue datacenter default defaults deny
        description ebgp-multihop ebgp-requires-policy evpn exit-address-family exit-vrf expanded
        export extended-nexthop external filter-list forwarding fpm frr graceful-restart hostname
        import import-check informational interface internal ipv4 ipv4-unicast l2vpn
        local-preference log log-neighbor-changes match maximum-paths metric multipath-relax
        neighbor network next-hop-self on-match out passive password peer-group permit prefix-list
        prepend protocol redistribute remote-as route route-map route-target router router-id
        send-community seq service set shutdown soft-reconfiguration standard static summary-only
        suppress-fib-pending table-map timers traditional unicast update-source vni vrf
    """,
    first_words="""
        access-list affinity-map agentx allow-external-route-update allow-reserved-ranges banner bfd
        bgp clear configuration debug do domainname dump enable end evpn exit find fpm frr hostname
        interface ip ipv6 key l2vpn line list log mac mgmt mpls nexthop-group nhrp output password
        pbr pbr-map pseudowire ptm-enable quit route-map router router-id rpki script
        segment-routing service sharp smux table terminal username vni vrf vrrp watchfrr yang zebra
    """,
    first_words_in_blocks="""
        access-class address-family advertise advertise-all-vni advertise-default-gw advertise-pip
        advertise-subnet advertise-svi-ip advertisement-delay aggregate-address auto-route-target
        auto-summary autort babel bandwidth bmp call coalesce-time continue default-originate delay
        description detect-multiplier disable-ead-evi-rx disable-ead-evi-tx distance
        dup-addr-detection ead-es-frag ead-es-route-target echo echo-interval echo-mode eigrp
        enable-resolve-overlay-index exec-timeout exit-address-family exit-vni exit-vrf export
        flooding import isis label link-detect link-params log-session-changes login mac-vrf match
        maximum-paths minimum-ttl multicast neighbor netns network nexthop on-match openfabric ospf
        passive-mode pbr-policy peer profile rd read-quanta receive-interval redistribute rfp
        route-target route-target6 rt rt6 sbfd set shutdown sid srv6-only synchronization table-map
        timers transmit-interval tunnel upa update-delay use-es-l3nhg use-underlays-nexthop-weight
        vnc vrf-policy write-quanta
    """,
    lookalikes="""
        ipv6 ipv6-unicast ibgp ebgp igp egp timer vrrp vnc routes bmp interval l3vpn low
        mroute net orf route-target6 sent vpn
    """,
    before_names="""
        access-list address advertise-map alias call comm-list community community-list
        description distribute-list exist-map extcommunity filter-list interface large-community
        neighbor nexthop-vrf non-exist-map pbr-policy peer peer-group prefix-list route-map
        source-vrf suppress-map table-map unsuppress-map update-source view vrf
    """,
)
