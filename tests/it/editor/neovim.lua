-- Does what a user would: waits for the race, takes the quick fix, and saves.

---@param count integer
local function wait_for_diagnostics(count)
  local function arrived() return #vim.diagnostic.get(0) == count end
  assert(vim.wait(120000, arrived, 20), 'no answer from the server')
end

wait_for_diagnostics(1)
local race = vim.diagnostic.get(0)[1]
io.write(race.code, ' at ', vim.fn.getline(race.lnum + 1):sub(race.col + 1), '\n')

vim.ui.select = function(actions, _, choose) choose(actions[1]) end
vim.api.nvim_win_set_cursor(0, { race.lnum + 1, race.col })
vim.lsp.buf.code_action()
wait_for_diagnostics(0)
vim.cmd('wq')
