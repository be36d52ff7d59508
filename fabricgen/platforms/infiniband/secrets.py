"""OpenSM's options. A P_Key names a partition, and is no secret."""

from fabricgen.redact.rules import SecretGrammar

SECRETS = SecretGrammar(
    files=r"(?:opensm|partitions|qos-policy|root_guid)[\w-]*\.conf",
    secrets=(
        r"(?:m|sm|sa|cc)_key (?![01]$)<word>(?: #.*)?$",
        # Only NVIDIA's subnet manager has these.
        r"(?:vs|n2n|am)_key (?![01]$)<word>(?: #.*)?$",
        r"key_mgr_seed (?![01]$)<word>(?: #.*)?$",
    ),
    public=(r"p_key", r"\w+_key [01]$"),
)
