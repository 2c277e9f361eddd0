name: Shadow Mirror
description: Shows which proof a pull request loses, and which gaps it opens.
branding:
  icon: eye
  color: gray-dark

inputs:
  base:
    description: The commit to compare with. By default, the one that the pull request is merged into, or the one before a push.
    default: ${{ github.event.merge_group.base_sha || (github.event_name == 'push' && github.event.before) || '' }}
  working-directory:
    description: The project's root.
    default: .
  ratchet:
    description: Fail when a mutant that was killed survives, or when changed code has a new gap.
    default: "false"
  strict:
    description: Run the ratchet, and fail also on code that is taken out of its sight, and on an ignore with no reason.
    default: "false"
  fail-on-regression:
    description: Fail when a proven cell becomes a gap.
    default: "false"
  gate-complexity:
    description: Fail on any regression, or on a new gap at this complexity or more.
    default: ""
  rubric:
    description: A rubric's version, or the path of a rubric file. By default, that of sm.toml, or else 2.
    default: ""
  token:
    description: For the comment. With one that cannot write, the result is in the job summary alone.
    default: ${{ github.token }}
  sm:
    description: An sm that is installed already. By default the action builds its own, with cargo.
    default: ""
  cache:
    description: Carry sm's cache from one run to the next, so that only what a change can reach is tried again.
    default: "true"

runs:
  using: composite
  steps:
    - if: inputs.sm == ''
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/host" --root "$RUNNER_TEMP/sm"
    - if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ inputs.working-directory == '.' && '.sm' || format('{0}/.sm', inputs.working-directory) }}/cache
        key: sm-${{ runner.os }}-${{ inputs.working-directory }}-${{ inputs.rubric }}-${{ github.sha }}
        restore-keys: sm-${{ runner.os }}-${{ inputs.working-directory }}-${{ inputs.rubric }}-
    # Inputs travel in variables, so that no text of theirs is ever read by a shell.
    - shell: bash
      run: python3 "$GITHUB_ACTION_PATH/integrations/action/review.py"
      env:
        REVIEW_BASE: ${{ inputs.base }}
        REVIEW_ROOT: ${{ inputs.working-directory }}
        REVIEW_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        REVIEW_RATCHET: ${{ inputs.ratchet }}
        REVIEW_STRICT: ${{ inputs.strict }}
        REVIEW_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        REVIEW_GATE_COMPLEXITY: ${{ inputs.gate-complexity }}
        REVIEW_RUBRIC: ${{ inputs.rubric }}
        REVIEW_TOKEN: ${{ inputs.token }}
        REVIEW_SM: ${{ inputs.sm }}
        REVIEW_PULL_REQUEST: ${{ github.event.pull_request.number }}
