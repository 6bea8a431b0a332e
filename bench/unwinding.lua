-- For against-perf: Lua implements errors and yields with longjmp.
local function work(n)
  local words = {}
  for i = 1, n do words[i] = string.format("%d:%x", i * 7919 % 1000, i) end
  table.sort(words)
  return #table.concat(words)
end

local function fail(depth)
  if depth == 0 then error({ size = work(5) }) end
  return fail(depth - 1) + 1
end

local numbers = coroutine.wrap(function()
  while true do coroutine.yield(work(10)) end
end)

local sum = 0
for round = 1, 100000 do
  local _, failure = pcall(fail, round % 8)
  sum = sum + failure.size + numbers()
  for i = 1, 1000 do sum = sum + i % 7 end
end
print(sum)
