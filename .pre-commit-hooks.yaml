- id: sm-review
  name: Shadow Mirror
  description: Refuses a commit that turns a proven cell into a gap. It runs the sm on PATH.
  entry: sm review HEAD
  args: [--fail-on-regression]
  language: system
  pass_filenames: false
  require_serial: true
