# Verifies the fabric before each commit, with the fabricgen that is on the PATH.
repos:
  - repo: local
    hooks:
      - id: fabricgen-verify
        name: fabricgen verify
        language: system
        entry: fabricgen verify
        args: [@INTENT@]
        files: \.(ya?ml|json|csv|j2)$
        pass_filenames: false
