project:
  output-dir: _output
  render: ["*.py"]

lang: en
format:
  html:
    embed-resources: true
    theme: [default, theme.scss] # the named themes fetch web fonts
    html-math-method: mathml
    toc: true
    fig-format: svg
    fig-align: left
    grid:
      body-width: 920px
