"""Arista EOS. The places are those of pyavd's schema and templates, and of Batfish's grammar."""

from fabricgen.redact.rules import SecretGrammar

_DIGEST = r"(?:md5|sha-?\d*)"
# EOS takes any unambiguous start of a keyword.
_SNMP = r"snmp(?:-s\w*)?"

SECRETS = SecretGrammar(
    files=r"eos\.cfg",
    secrets=(
        r"(?:user(?:name)?(?: \S+)+?|aaa root|boot|enable) (?:sec(?:r|re|ret)?|pas\w*)"
        r" (?:level \d+ )?<type><rest>$",
        r"neighbor \S+ pas(?:s|sw|swo|swor|sword) (?!shared-secret profile )<type><rest>$",
        r"(?:tacacs|radius)-s\w*(?: \S+)*? key <type><rest>$",
        rf"{_SNMP} com\w* (?:encrypted )?<word>",
        rf"{_SNMP} ho\w* \S+(?: vrf \S+| informs| traps| version (?:1|2c))*+"
        r" (?!version 3 )<rest>(?: udp-port \d+)?$",
        rf"{_SNMP} us\w*(?: \S+)+? auth \S+ <rest>(?: priv \S+ <rest>)?$",
        # Before version 3, a user's name is what the manager sends as its community.
        rf"{_SNMP} us\w* <word>(?: \S+)+? v(?:1|2c)\b",
        rf"ntp authentication-key \d+ {_DIGEST} <type><rest>$",
        rf"message-digest-key \d+ {_DIGEST} <type><rest>$",
        r"ospf authentication-key <type><rest>$",
        # OSPFv3
        rf"(?:authentication|encryption) ipsec spi \d+ (?:esp \S+ )?{_DIGEST}"
        r" (?:passphrase )?<type><rest>$",
        r"encryption ipsec spi \d+ esp (?!null)\S+ (?:passphrase )?<type>(?!md5 |sha1 )<rest>$",
        # IS-IS
        r"authentication (?:key-id \d+ algorithm \S+ (?:rfc-5310 )?)?key"
        r" <type><rest>(?: level-[12])?$",
        # VRRP
        r"authentication (?:text|ietf-md5 key-string) <type><rest>$",
        # MACsec: the key's name, then the key
        r"key [0-9a-f]+ (?:0|7|8a) <rest>(?: fallback)?$",
        # A shared-secret profile: the secret's name, then the secret and its lifetimes
        r"secret \S+ (?:0|7|8a) <word>(?= (?:infinite|\d{4}-|\d\d/|receive-|transmit-))",
        r"service unsupported-transceiver \S+ <rest>$",
        r"mac security license \S+ <rest>$",
    ),
    public=(
        r"aaa (?:authentication|authorization|accounting) .*",
        r"ntp (?:server|peer)(?: \S+)+? key \d{1,5}\b",
        r"ntp trusted-key [\d,-]+$",
        r"(?:tunnel|gre|lacp) key \d+|trace route-key",
        r"password (?:minimum length|policy|encryption reversible|encryption-key common)\b",
        r"(?:password )?shared-secret profile \S+",
        r"session shared-secret",
        r"authentication (?:protocol .*|empty-passwords \S+|mode \S+)",
        # These name a file or an algorithm.
        r"certificate \S+ key \S+$",
        r"-?\w*auth=(?:token|token-secure|certs),\S+",
        rf"{_SNMP} (?:group|engineID) .*",
        rf"{_SNMP} ho\w* .* version 3 (?:auth|priv|noauth) \S+",
        rf"{_SNMP} enable traps .*",
        r"localized [0-9a-f]+",
    ),
)
