- id: fabricgen-verify
  name: fabricgen verify
  description: Render an intent's configs in memory and verify them.
  language: python
  entry: fabricgen verify
  args: [intent.yaml]
  files: \.(ya?ml|json|csv|j2)$
  pass_filenames: false
