std = "lua54"
read_globals = {"json", "log", "reject"}
max_line_length = 100

files["lua/penstock.d.lua"] = {globals = {"json", "log", "reject"}, unused = false}
