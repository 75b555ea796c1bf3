#let (blue, red, grey) = (rgb("#0072b2"), rgb("#b84e00"), rgb("#4d545b"))
#set document(title: [$title$])
#set text(size: 10.5pt, lang: "en", region: "gb")
#set par(spacing: 0.85em)
#set page(paper: "a4", margin: (x: 2cm, y: 1.9cm), footer: context text(9pt, grey)[
  $title$ #h(1fr) #counter(page).display()
])
#set table(stroke: (_, y) => (bottom: if y == 0 { 0.6pt } else { 0.3pt + luma(200) }), inset: 4.5pt)
#show table.cell.where(x: 0): set align(left)
#show heading: set text(12.5pt, rgb("#12344d"))
#show heading: set block(below: 0.8em)
#show strong: set text(red)
#show raw.where(block: true): block.with(fill: rgb("#f3f6f9"), inset: 6pt, radius: 2pt, width: 100%)

#let boxed(edge, fill) = block.with(stroke: (left: 2.5pt + edge), fill: fill, inset: 6pt, width: 100%)
#let ask = boxed(rgb("#e69f00"), rgb("#fdf5e3"))
#let point = boxed(blue, rgb("#eaf3f9"))
#let answer(body) = block(body)
#let headline(body) = align(center, text(20pt, blue, weight: "bold", body))
#let in-r(body) = grid(columns: 2, gutter: 0.4em, text(9.5pt, grey)[In R:], text(9.5pt, grey, body))
#let notes(body) = block(text(9.5pt, grey, body))
#let side(figure, words) = grid(columns: (1.1fr, 1fr), gutter: 1.2em, figure, words)
#let frame(figure, words) = grid(columns: (2.2fr, 1fr), gutter: 1em, align: horizon, figure, text(blue, words))
#let slide(body) = block(breakable: false, width: 100%, above: 1.7em, body)

#text(24pt, weight: "bold", fill: rgb("#12344d"))[$title$]

#text(13pt, grey)[$subtitle$]

$body$
