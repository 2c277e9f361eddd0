# They always run, since a commit that only deletes a test gives pre-commit no file.
- id: sm-ratchet
  name: Shadow Mirror ratchet
  description: Refuses a commit that loses proof, or that adds code with a gap. It runs the sm on PATH.
  entry: sm review HEAD --tracked --ratchet
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
- id: sm-review
  name: Shadow Mirror
  description: Refuses a commit that turns a proven cell into a gap. It runs the sm on PATH.
  entry: sm review HEAD --tracked --fail-on-regression
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
