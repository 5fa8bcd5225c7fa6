std = "lua54"
local helpers = {"base64", "hash", "json", "log", "reject", "time"}
read_globals = helpers
max_line_length = 100

files["lua/penstock.d.lua"] = {globals = helpers, unused = false}
