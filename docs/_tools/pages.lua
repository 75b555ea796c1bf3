-- Make pages that were written for GitHub read as well on the site.

local function from_root(path)
  return quarto.project.offset .. "/" .. path
end

local COPIES = { ["CHANGELOG.md"] = "changelog", ["CREDITS.md"] = "credits", LICENSE = "license" }
local listed = assert(io.open(quarto.project.directory .. "/reference/links.json"))
local REFERENCE = quarto.json.decode(listed:read("a"))
listed:close()

local as_on_github = {
  Pandoc = function(page)
    local first = page.blocks:find_if(function(block) return block.t == "Header" end)
    if first and first.level == 1 then
      page.meta.title, page.meta.pagetitle = first.content, first.content
      page.blocks = page.blocks:filter(function(block) return block ~= first end)
    end
    return page
  end,
  Table = function(table)
    -- Pandoc would take the columns' widths from the dashes under their headings.
    table.colspecs = table.colspecs:map(function(column) return { column[1] } end)
    local function unescaped(code) return pandoc.Code((code.text:gsub("\\|", "|"))) end
    return pandoc.Div(table:walk({ Code = unescaped }), { class = "table-responsive" })
  end,
  Image = function(image)
    image.attributes["fig-alt"] = image.attributes["fig-alt"] or pandoc.utils.stringify(image.caption)
    return image
  end,
}

-- `ms.name` leads to the reference, unless it is in a heading or is a link already.
local linked = {
  traverse = "topdown",
  Header = function(header) return header, false end,
  Link = function(link)
    local copy = COPIES[link.target:match("[^/]*$")]
    if copy then link.target = from_root("about/" .. copy .. ".html") end
    return link, false
  end,
  Code = function(code)
    local target = REFERENCE[code.text:match("^ms%.[%w_.]+")]
    if target then return pandoc.Link(code, from_root(target), "", { class = "to-reference" }), false end
  end,
}

return { as_on_github, linked }
