std = "lua54"
read_globals = {"json", "log", "reject", "time"}
max_line_length = 100

files["lua/penstock.d.lua"] = {globals = {"json", "log", "reject", "time"}, unused = false}
