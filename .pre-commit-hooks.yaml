- id: llmsize
  name: llmsize check
  description: Check model configs and specs for impossible shapes, misspelt keys and budgets.
  entry: llmsize check --skip-others
  language: python
  files: (?i)\.(json|ya?ml)$
  require_serial: true
