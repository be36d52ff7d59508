"""FRR. The places are those of its command definitions, up to release 10."""

from fabricgen.redact.rules import SecretGrammar

_SNP = r"(?: authenticate snp \S+)?$"
_ADDRESS = r"(?: \d+\.\d+\.\d+\.\d+)?"

SECRETS = SecretGrammar(
    files=r"frr\.conf",
    secrets=(
        r"(?:neighbor|msdp peer) \S+ password (?!shared-secret profile )<type><rest>$",
        r"enable password (?:level \d+ )?<type><rest>$",
        r"key-string <type><rest>$",
        r"tcp-md5-auth <rest>$",
        rf"(?:isis password|openfabric password|area-password|domain-password) (?:md5|clear)"
        rf" <rest>{_SNP}",
        rf"message-digest-key \d+ md5 <type><rest>{_ADDRESS}$",
        rf"(?:ospf|virtual-link(?: \S+)+?) authentication-key <type><rest>{_ADDRESS}$",
        r"ospf6 authentication key-id \d+ hash-algo \S+ key <rest>$",
        r"rip authentication string <rest>$",
        r"nhrp authentication <rest>$",
    ),
    public=(
        r"key chain \S+(?: key \d+(?!\S)(?! (?:0|7|8a) ))?",
        r"(?:cryptographic-algorithm|hash-algo) \S+",
        r"authentication mode .*",
        # Its key is the path of a file.
        r"rpki cache (?!.*password).*",
    ),
)
