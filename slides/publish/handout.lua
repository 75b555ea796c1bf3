-- Turns the parts of a slide into calls of the functions in handout.typ.

local answers = pandoc.List()

local function call(name, ...)
  local blocks = pandoc.Blocks(pandoc.RawBlock("typst", "#" .. name .. "["))
  for at, content in ipairs({ ... }) do
    if at > 1 then blocks:insert(pandoc.RawBlock("typst", "][")) end
    blocks:extend(content)
  end
  blocks:insert(pandoc.RawBlock("typst", "]"))
  return blocks
end

local function has(block, class)
  return block.t == "Div" and block.classes:includes(class)
end

local function holds_image(block)
  local found = false
  block:walk({ Image = function() found = true end })
  return found
end

local function sized(image, width)
  return pandoc.Image(image.caption, image.src, image.title, { class = image.classes[1], width = width })
end

local function frames(slider)
  local blocks = pandoc.Blocks({})
  slider:walk({ Image = function(image)
    if image.classes:includes("printed") then
      blocks:extend(call("frame", { pandoc.Plain(sized(image, "100%")) }, { pandoc.Plain(image.title) }))
    end
  end })
  return blocks
end

local function exercise(slide)
  return slide:walk({ Div = function(div)
    if has(div, "ask") then
      div.content[1].content:insert(1, pandoc.Strong(#answers + 1 .. ". "))
      return div
    elseif has(div, "answer") then
      answers:insert(div.content)
      return {}
    end
  end })
end

-- Code and whatever comes before the figure span the page. Then the figure has its text beside it.
local function side_by_side(content)
  local above, left, right, below = pandoc.Blocks({}), nil, pandoc.Blocks({}), pandoc.Blocks({})
  for _, block in ipairs(content) do
    if not left and holds_image(block) then
      left = pandoc.Blocks({})
      above:insert(block:walk({ Image = function(image)
        left:insert(pandoc.Plain(sized(image, "100%")))
        return {}
      end }))
    elseif has(block, "notes") or has(block, "in-r") then
      below:insert(block)
    else
      (left and right or above):insert(block)
    end
  end
  return above .. call("side", left, right) .. below
end

local function slide(div)
  if not has(div, "slide") then return end
  if has(div, "exercise") then div = exercise(div) end
  local blocks = has(div, "side") and side_by_side(div.content) or div.content
  return call("slide", blocks)
end

local function part(div)
  if has(div, "slider") then return frames(div) end
  if has(div, "ms-text") then return {} end
  for _, name in ipairs({ "ask", "answer", "point", "headline", "in-r", "notes" }) do
    if has(div, name) then return call(name, div.content) end
  end
  return div.content
end

-- At the start of a cell, Typst would take it for a list.
local function plus(word)
  if word.text == "+" then return pandoc.RawInline("typst", "\\+") end
end

function Pandoc(document)
  local titles = {}
  document = document:walk({ Image = function(image) return sized(image, "82%") end })
  document = document:walk({ Div = function(div)
    if div.identifier ~= "title-slide" then return slide(div) end
    titles.title, titles.subtitle = div.content[1].content, div.content[2].content
    return {}
  end })
  document.meta = pandoc.Meta(titles)
  document.blocks:insert(pandoc.Header(2, "Answers"))
  document.blocks:insert(pandoc.OrderedList(answers))
  return document:walk({ Str = plus, Div = part, Header = function(header)
    return pandoc.Header(1, header.content)
  end })
end
