name: Site
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: site
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - uses: quarto-dev/quarto-actions/setup@v2
      - run: make docs && .venv/bin/python tests/check_links.py _docs
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _docs
  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      pages: write
      id-token: write
    steps:
      - uses: actions/deploy-pages@v4
