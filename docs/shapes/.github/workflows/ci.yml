on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pip install ruff ty pytest
      - run: ruff check
      - run: ruff format --check
      - run: ty check
      - run: pytest
