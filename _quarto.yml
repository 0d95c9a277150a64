# The site. nbs/_quarto.yml links here, and paths are relative to nbs.
project:
  type: website
  output-dir: _docs

format:
  html:
    toc: true
    css: site/styles.css
    filters: [site/site.lua]
    code-overflow: wrap
    grid:
      body-width: 950px

website:
  title: invfeat
  page-navigation: true
  search: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - text: Start here
        href: index.ipynb
      - section: Tutorials
        contents: tutorials/*
      - text: "Book: index"
        href: book/00_index.ipynb
      - section: "Book: RBMs"
        contents: book/rbm/*
      - section: "Book: capsules"
        contents: book/capsules/*
      - section: Results
        contents: results/*
      - section: Reference
        contents:
          - auto: reference/*
          - widgets/00_widgets.ipynb
      - section: How it is built
        contents:
          - section: RBMs
            contents: rbm/*
          - section: Patch features
            contents: features/*
          - section: Classifiers
            contents: classifier/*
          - section: Capsules
            contents:
              - auto: capsules/*
              - capsule_checks.ipynb
          - section: Local capsules and motion
            contents: motion/*
          - section: Beyond capsules
            contents: proposals/*
          - section: Invariance and audits
            contents:
              - auto: metrics/*
              - layers.ipynb
          - section: Networks by name
            contents: zoo/*
          - section: Commands
            contents: cli/*
          - section: Widgets
            contents: widgets/[1-9]*
          - section: Reading data
            contents: data/*
          - section: Filters, patches and changes
            contents: ops/*
          - section: Experiments
            contents: experiments/*
          - section: Plots
            contents: plots/*
          - section: Core
            contents:
              - auto: core/*
              - models.ipynb
              - package.ipynb
