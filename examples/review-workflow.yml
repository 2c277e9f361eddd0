# A workflow that reviews each pull request. `uses` names the folder that holds Shadow Mirror's repository.
name: Review
on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: write

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pip install -e . pytest coverage
      - uses: ./
        with:
          rubric: "4"
          ratchet: "true"
