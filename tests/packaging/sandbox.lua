-- Runs a health script on each of a list of objects, with no more than Argo CD gives it: the base functions and `table`.
--
--   lua sandbox.lua SCRIPT OBJECTS

local script = assert(loadfile(arg[1]))
debug.setmetatable("", nil)

for _, object in ipairs(dofile(arg[2])) do
  local globals = { obj = object, table = table }
  for name, value in pairs(_G) do
    if type(value) == "function" then
      globals[name] = value
    end
  end
  local health = setfenv(script, globals)()
  io.write(health.status, " ", health.message, "\0")
end
