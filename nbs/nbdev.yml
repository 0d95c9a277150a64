project:
  output-dir: _docs

website:
  title: "invfeat"
  site-url: "/"
  description: "Learn visual features without labels, and measure how invariant any features are"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
