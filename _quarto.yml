project:
  type: website

format:
  html:
    # Other themes and MathJax load files from outside hosts.
    theme: default
    html-math-method: mathml
    toc: true

website:
  navbar:
    search: true
  sidebar:
    style: floating

metadata-files: [nbdev.yml, sidebar.yml]
