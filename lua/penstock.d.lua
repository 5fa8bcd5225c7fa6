---@meta
-- What a script sees beside Lua's own libraries, for editors that use LuaLS. Add this folder to
-- `workspace.library`. docs/lua.md has the rules.

---What a change event said beside its row.
---@class Change
---@field schema table|string? the row's schema from Kafka Connect's JSON converter, or its JSON
---@field connector string? the kind of source database, such as "mysql"
---@field position integer? in the source's log
---@field truncate true? the record is a tombstone for all rows of its table

---@class Record
---@field value any nil for a tombstone
---@field key any
---@field headers table<string, string> where a name is repeated, the last one
---@field topic string read-only
---@field partition integer read-only
---@field offset integer read-only
---@field timestamp integer read-only, in milliseconds
---@field id string read-only, and the same on every redelivery
---@field change Change? set by `unwrap_debezium`, for the sinks
---@field row_schema string? read-only; for a change event in Avro, what `Change.schema` takes
local Record = {}

---A copy with another value, as that is now. Return a list of them to split the record.
---@param value any
---@return Record
function Record:with(value) end

---Every value of a header, in order.
---@param name string
---@return string[]
function Record:header_values(name) end

---Dead-letters the record.
---@param reason? string
function reject(reason) end

json = {}

---JSON's null, as array elements and `pairs` give it.
---@type lightuserdata
json.null = nil

---Marks a table as an array, so that it is written as [] while it is empty.
---@param elements? table
---@return table
function json.array(elements) end

---Whether the field is there, even if it is null.
---@param object table
---@param key string|integer
---@return boolean
function json.has(object, key) end

---@param value any
---@return string
function json.encode(value) end

---Raises an error if the text is not JSON.
---@param text string
---@return any
function json.decode(text) end

---A number, a string or bytes that can only be assigned or encoded, and keeps its spelling.
---@alias Raw lightuserdata

---A new object, which keeps its fields in the order in which they are set.
---@return table
function json.object() end

---@param value any
---@return boolean
function json.is_array(value) end

---@param value any
---@return boolean
function json.is_object(value) end

---`parent[key]`, to be assigned elsewhere unchanged. A null field gives `json.null`.
---@param parent table|Record
---@param key string|integer
---@return Raw|table|boolean|nil
function json.raw(parent, key) end

---@param digits string
---@return Raw? # nil if they are no JSON number
function json.number(digits) end

---@param bytes string a big-endian integer in two's complement
---@param scale integer how many of its digits follow the point
---@return Raw
function json.decimal(bytes, scale) end

---Binary data: base64 in JSON, and itself in a bytea column.
---@param bytes string
---@return Raw
function json.bytes(bytes) end

---Decodes a value by its schema from Kafka Connect's JSON converter, and gives it its type.
---@param value any as `json.raw` gives it
---@param schema table
---@return any # what to assign in its place, or nil if the value stays as it is
function json.from_connect(value, schema) end

---Decodes all of an envelope's `payload` by its `schema`, in place.
---@param envelope table
---@return table # the envelope, or for a table of the script's own, a decoded copy
function json.decode_payload(envelope) end

---Removes what is not wanted, in place.
---@param value table a part of the record
---@param wanted table by name, or under `true` for all elements: `true`, or what is wanted within
function json.keep(value, wanted) end

---Lifts the fields of nested objects into the object, in place.
---@param object table a part of the record
---@param separator string
---@return string? # a name that two fields would get; the object is then unchanged
function json.flatten(object, separator) end

---Marks the plain numbers and strings of a row, and of its arrays, as a change event's. A sink then
---refuses to guess what they stand for.
---@param row table a part of the record
function json.mark_undeclared(row) end

---@param name string such as eventId
---@return string # such as event_id
function json.snake_case(name) end

---@param text string such as value.items[1].sku
---@return (string|integer)[]? # nil if the text is no path
function json.path(text) end

---Goes along a path, up to its last part or one that is `true`.
---@param root any
---@param parts (string|integer|true)[]
---@param first? integer the part to start with; by default 1
---@return table|Record|nil # what that part is a key of, or nil if the way ends before
---@return string|integer|true|nil # that part
---@return integer? # its position
function json.follow(root, parts, first) end

hash = {}

---@param bytes string|integer
---@return string hex
function hash.md5(bytes) end

---@param bytes string|integer
---@return string hex
function hash.sha1(bytes) end

---@param bytes string|integer
---@return string hex
function hash.sha256(bytes) end

---@param bytes string|integer
---@return string hex
function hash.sha512(bytes) end

---@param key string
---@param bytes string|integer
---@return string hex
function hash.hmac_sha256(key, bytes) end

base64 = {}

---@param bytes string
---@return string
function base64.encode(bytes) end

---Raises an error if the text is not base64.
---@param text string
---@return string
function base64.decode(text) end

time = {}

---@param milliseconds number since 1970
---@param pattern? string as strftime's; by default RFC 3339
---@param zone? string such as Europe/Berlin or +02:00; by default UTC
---@return string
function time.format(milliseconds, pattern, zone) end

---Raises an error if the text does not match.
---@param text string
---@param pattern? string as strftime's; by default ISO 8601
---@param zone? string for a text without an offset; by default UTC
---@return number milliseconds
function time.parse(text, pattern, zone) end

---@return integer milliseconds
function time.now() end

log = {}

---@param ... any
function log.debug(...) end

---@param ... any
function log.info(...) end

---@param ... any
function log.warn(...) end

---@param ... any
function log.error(...) end
