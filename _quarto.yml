# `make docs` turns each notebook under nbs/ into a .qmd page of the same name, then renders these.
project:
  type: website
  render: ["**/*.qmd"]
  resources: [guides/*_report.html]

format:
  html:
    # Other themes and MathJax load files from outside hosts.
    theme: [default, site/theme.scss]
    html-math-method: mathml
    syntax-highlighting: a11y
    include-after-body: site/wide_content.html
    grid: { sidebar-width: 220px, body-width: 900px, margin-width: 190px }
    tbl-colwidths: false
    toc: true
    lang: en

website:
  title: fairsynth_edu
  favicon: site/icon.svg
  page-navigation: true
  search: true
  navbar:
    background: light
    left:
      - { text: Lessons, href: lessons/01_bias.qmd }
      - { text: Guides, href: guides/your_table.qmd }
      - { text: Reference, href: reference/api.qmd }
      - { text: Evidence, href: paper/paper.qmd }
      - { text: How it works, href: source/index.qmd }
  sidebar:
    - title: Lessons
      contents: lessons/*.qmd
    - title: Guides
      contents:
        - guides/your_table.qmd
        - guides/which_setting.qmd
        - guides/lender.qmd
        - guides/publish.qmd
        - guides/pay_review.qmd
        - guides/decisions.qmd
        - guides/other_tools.qmd
        - guides/penalty.qmd
        - guides/teach.qmd
        - guides/assignment.qmd
        - { text: An example report, href: guides/example_report.html }
    - title: Reference
      contents:
        - reference/api.qmd
        - reference/commands.qmd
        - reference/model.qmd
        - reference/privacy.qmd
        - reference/audit.qmd
        - reference/methods.qmd
        - reference/disclosure.qmd
        - reference/widgets.qmd
        - reference/files.qmd
        - reference/columns.qmd
        - reference/settings.qmd
        - reference/datasets.qmd
        - reference/limits.qmd
        - reference/glossary.qmd
    - title: Evidence
      contents:
        - paper/paper.qmd
        - paper/benchmark.qmd
    - title: How it works
      collapse-level: 1
      contents:
        - source/index.qmd
        - { section: "Columns (`_table`)", contents: source/table/*.qmd }
        - { section: "Files (`_files`)", contents: source/files/*.qmd }
        - { section: "Codes (`_encoding`)", contents: source/encoding/*.qmd }
        - { section: "VAE (`_vae`)", contents: source/vae/*.qmd }
        - { section: "Outcome (`_outcome`)", contents: source/outcome/*.qmd }
        - { section: "Fairness (`_fairness`)", contents: source/fairness/*.qmd }
        - { section: "Privacy (`_privacy`)", contents: source/privacy/*.qmd }
        - { section: "Model (`_model`)", contents: source/model/*.qmd }
        - section: "Audit (`_audit`)"
          contents:
            - { section: Study, contents: source/audit/study/*.qmd }
            - { section: Fairness, contents: source/audit/fairness/*.qmd }
            - { section: Quality, contents: source/audit/quality/*.qmd }
            - { section: Disclosure, contents: source/audit/disclosure/*.qmd }
            - { section: Findings, contents: source/audit/findings/*.qmd }
        - { section: "Report (`_report`)", contents: source/report/*.qmd }
        - { section: "Trade-off (`_tradeoff`)", contents: source/tradeoff/*.qmd }
        - { section: "Widgets (`_widgets`)", contents: source/widgets/*.qmd }
        - { section: "Course (`_course`)", contents: source/course/*.qmd }
        - { section: "Commands (`_cli`)", contents: source/cli/*.qmd }
        - contributing.qmd
