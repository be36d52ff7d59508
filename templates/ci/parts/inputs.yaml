CHECKED_MANIFEST: ${{ needs.check.outputs.manifest }}
PUSH_LIMIT: ${{ inputs.limit }}
PUSH_QOS_ONLY: ${{ inputs.qos_only }}
PUSH_ALLOW_OUTAGE: ${{ inputs.allow_outage }}
PUSH_ALLOW_UNCONFIRMED: ${{ inputs.allow_unconfirmed }}
PUSH_OPTIONS: ${{ inputs.options }}
FABRICGEN_DRAIN_HOOK: ${{ vars.FABRICGEN_DRAIN_HOOK }}
