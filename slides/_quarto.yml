project:
  output-dir: _output
  render: ["*.qmd"]
  post-render: publish/course.py

lang: en-GB
execute:
  echo: true

format:
  revealjs:
    theme: [default, theme.scss]
    width: 1280
    height: 720
    margin: 0.07
    embed-resources: true
    html-math-method: mathml
    fig-format: svg
    auto-stretch: false
    code-line-numbers: false
    highlight-style: github
    slide-number: c/t
    menu: false
    include-after-body: slider.html
