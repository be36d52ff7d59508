"""A server's files: nccl.conf, which sets variables, and netplan's YAML."""

from fabricgen.redact.rules import SecretGrammar

# The libraries of a GPU job, whose variables are tuning unless their name says otherwise.
_TUNING = (
    "NCCL|RCCL|UCX|UCC|FI|OFI|OMPI|PMIX|OMP|CUDA|NVSHMEM|SHARP|HCOLL|HSA|HIP|ROCR|TORCH|GLOO"
    "|MLX5|IB|IBV|RDMAV|LD|NVIDIA|MELLANOX|PYTORCH|NVTE"
)

SECRETS = SecretGrammar(
    files=r"[nr]ccl\.conf|nic-names\.rules|netplan\.yaml|nic\.conf|uec\.yaml",
    secrets=(
        # The value is the rest of the line, spaces and all.
        r"^[-+]?\s*(?:export\s+)?(?=\w*?(?:SECRET|PASSW|TOKEN|CREDENTIAL|(?:_|API)KEY(?![a-z])))"
        r"\w+=(?!0x[0-9a-f]{4},)<rest>$",
        # 802.1X and Wi-Fi, and WireGuard
        r"auth (?:client-key-)?password <rest>$",
        r"keys? (?:private|shared) <rest>$",
        r"modems \S+ pin <rest>$",
    ),
    public=(
        r"keys public \S+$",
        r"client-key /\S+$",
        r"auth (?:method|identity|anonymous-identity|(?:ca|client)-certificate) .*",
    ),
    doubtful=(
        rf"^[-+]?\s*(?:export\s+)?(?!(?:{_TUNING})_|PATH=)(?-i:[A-Z][A-Z0-9_]*)="
        r"(?!\d{1,5}$|0x[0-9a-f]{1,4}\b)<word>$",
    ),
    scripts=("fabricgen-nic",),
)
