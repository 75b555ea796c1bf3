project:
  type: website
  output-dir: _output
  render: ["*.md", "*.qmd", "about/*.md", "reference/*.qmd"]
  pre-render: [_tools/copy_pages.py, _tools/reference.py]
  post-render: _tools/open_from_files.py

website:
  title: modelsel
  page-navigation: true
  search:
    type: textbox
    show-item-context: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - section: Start
        contents:
          - tutorial.md
          - installing.md
          - from-r.md
          - command-line.md
          - gallery.qmd
      - section: Data
        contents:
          - data-files.md
          - describing.md
          - example-data.md
          - missing-data.md
          - preparation.md
      - section: Models
        contents:
          - formulas.md
          - models.md
          - ordinal.md
          - matched-sets.md
          - survival.md
          - random-effects.md
          - weights-and-clusters.md
          - learners.md
          - scikit-learn.md
      - section: Selection
        contents:
          - which-method.md
          - selection.md
          - lasso.md
          - after-selection.md
          - stability.md
      - section: Validation
        contents:
          - validation.md
          - groups-and-centres.md
          - judging.md
          - comparing.md
          - learning-curves.md
          - long-jobs.md
      - section: Results
        contents:
          - coefficient-tables.md
          - plots.md
          - effects.md
          - table-one.md
          - tables.md
          - reports.md
          - model-file.md
      - section: To the clinic
        contents:
          - sample-size.md
          - updating.md
          - calculator.md
      - section: Learning
        contents:
          - course.md
          - studies.md
      - auto: reference
      - section: Evidence
        contents:
          - methods.md
          - coverage.md
          - validation-intervals.md
          - strangers.md
          - performance.md
          - limits.md
      - section: Internals
        contents:
          - architecture.md
          - extending.md
          - search-methods.md
          - lasso-methods.md
      - section: About
        contents: about/*.md

lang: en
filters: [_tools/pages.lua]
format:
  html:
    # The pages are GitHub's Markdown, so its anchors hold, and $, @, ^ and ~ are plain text.
    from: markdown+gfm_auto_identifiers+lists_without_preceding_blankline-smart-tex_math_dollars-citations-superscript-subscript-raw_tex-implicit_figures
    theme: [default, _tools/theme.scss] # the named themes fetch web fonts
    include-after-body: _tools/search_from_files.html
    toc: true
    grid:
      sidebar-width: 290px
      body-width: 860px
      margin-width: 250px
