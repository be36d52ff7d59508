gpus: 32
fabric: {type: roce, os: toyos, switch: toy32, leaves: 2, spines: 2}
catalogue: catalogue.yaml
