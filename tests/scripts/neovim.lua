-- nvim --headless -l neovim.lua SM: uses `sm lsp` on the project in the current folder, as the docs set it up.
local stages = {}
vim.api.nvim_create_autocmd("LspProgress", {
  callback = function(event) stages[event.data.params.value.kind] = true end,
})
vim.lsp.config("sm", { cmd = { arg[1], "lsp" }, filetypes = { "python" }, root_markers = { "sm.toml", ".git" } })
vim.lsp.enable("sm")
vim.cmd("filetype on | edit app.py")
local source = vim.api.nvim_get_current_buf()

local function diagnostics(count)
  assert(vim.wait(120000, function() return #vim.diagnostic.get(source) == count end), vim.inspect(vim.diagnostic.get(source)))
  return vim.diagnostic.get(source)
end

local function ask(method, parameters)
  parameters.textDocument = vim.lsp.util.make_text_document_params(source)
  return vim.lsp.get_clients()[1]:request_sync(method, parameters, 30000, source).result
end

local function apply(line, title)
  local at = { line = line, character = 0 }
  for _, action in ipairs(ask("textDocument/codeAction", { range = { start = at, ["end"] = at }, context = { diagnostics = {} } })) do
    if action.title == title then return vim.lsp.util.apply_workspace_edit(action.edit, "utf-16") end
  end
  error("no action is called " .. title)
end

local survivor = vim.tbl_filter(function(one) return one.code == "behavioral" end, diagnostics(3))[1]
assert(vim.api.nvim_buf_get_text(source, survivor.lnum, survivor.col, survivor.end_lnum, survivor.end_col, {})[1] == "+")
assert(survivor.message:find("Missed by test_app.py::test_f", 1, true), survivor.message)
local title = ask("textDocument/codeLens", {})[1].command.title
assert(select(2, title:gsub("  ", "")) == 4 and title:find("functional"), title)

apply(1, "Start a functional test of f in test_app.py")
local tests = vim.fn.bufnr("test_app.py")
assert(table.concat(vim.api.nvim_buf_get_lines(tests, 5, -1, true), "\n"):find("def test_"))
vim.api.nvim_buf_set_lines(tests, 5, -1, true, { "def test_sum():", "    assert app.f(1) == 2" })
vim.cmd("wall")
diagnostics(1)

apply(4, "Ignore the functional gaps on line 5")
assert(#ask("textDocument/codeLens", {}) == 0, "the lines have moved since the last save")
vim.cmd("wall")
diagnostics(0)
assert(stages.begin and stages.report and stages["end"], vim.inspect(stages))

local client = vim.lsp.get_clients()[1]
client:stop()
assert(vim.wait(30000, function() return client.rpc.is_closing() end))
io.write("the editor works\n")
