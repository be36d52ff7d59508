"""DriveNets DNOS.

Its command reference is not public, so these places are unconfirmed, and no use of a word such as
`key` is taken to be harmless.
"""

from fabricgen.redact.rules import SecretGrammar

SECRETS = SecretGrammar(
    files=r"dnos\.cfg",
    secrets=(
        r"snmp(?: \S+)*? community <word>",
        r"snmp user(?: \S+)+? (?:md5|sha\S*|aes\S*|des) (?:password )?<rest>$",
    ),
)
