-- Ship the site's own scripts, and KaTeX with the pages that have maths, so that nothing is loaded from the web.

local function katex_fonts()
  local folder = pandoc.path.join({ pandoc.path.directory(PANDOC_SCRIPT_FILE), "katex", "fonts" })
  return pandoc.List(pandoc.system.list_directory(folder)):map(function(file)
    return { name = "fonts/" .. file, path = "katex/fonts/" .. file }
  end)
end

local has_maths = false

function Math(maths)
  has_maths = true
  local kind = maths.mathtype == "DisplayMath" and "tex-display" or "tex-inline"
  local escaped = maths.text:gsub("&", "&amp;"):gsub("<", "&lt;")
  return pandoc.RawInline("html", '<span class="' .. kind .. '">' .. escaped .. "</span>")
end

function Pandoc()
  if has_maths then
    quarto.doc.add_html_dependency({
      name = "katex",
      scripts = { "katex/katex.min.js" },
      stylesheets = { "katex/katex.min.css" },
      resources = katex_fonts(),
    })
  end
  quarto.doc.add_html_dependency({ name = "site", scripts = { "site.js" } })
end
