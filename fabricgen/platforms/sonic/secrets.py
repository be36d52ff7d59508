"""SONiC's config_db.json. The places are those of its YANG models.

A statement is a table, a row's key, a field and its value.
"""

from fabricgen.redact.rules import SecretGrammar

_FIELDS = {
    "TACPLUS|TACPLUS_SERVER|RADIUS|RADIUS_SERVER": "passkey",
    "LDAP": "bind_password",
    "BGP_NEIGHBOR|BGP_PEER_GROUP": "auth_password",
    "MACSEC_PROFILE": "(?:primary|fallback)_(?:cak|ckn)",
    "SNMP_USER": "SNMP_USER_(?:AUTH|ENCRYPTION)_PASSWORD",
    "NTP_KEY": "value",
    # `config snmptrap` writes this table, which has no model.
    "SNMP_TRAP_CONFIG": "Community",
}

SECRETS = SecretGrammar(
    files=r"config_db\.json",
    secrets=(
        *(rf"(?:{tables}) \S+ {field} <rest>$" for tables, field in _FIELDS.items()),
        # The community is the row's key.
        r"SNMP_COMMUNITY (?!\{)<rest>(?: TYPE \S+)?$",
    ),
    public=(
        r"NTP_KEY \S+(?: (?:type|trusted) \S+)?$",
        r"NTP_SERVER \S+ key \d+$",
        r"(?:lacp|gre)_key \S+$",
        r"(?:server|client)_key \S*\.(?:key|pem)$",
        r"(?:match|set|send)_(?:ext_)?community .*",
        r"BGP_ALLOWED_PREFIXES \S+ community",
        r"AAA authentication (?!.*(?:key|secret|password))",
        r"user_auth [a-z,]+$",
        # A row's key is a name that the user chose.
        r"(?:VRF|BGP_\w+|DEVICE_NEIGHBOR\w*|ROUTE_\w+|PREFIX\w*|STATIC_ROUTE|VXLAN_\w+) \S+",
    ),
)
