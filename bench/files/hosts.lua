-- For wrk: asks r0.default.localhost, r1.default.localhost and so on in turn. The argument says how many.
local requests, turn = {}, 0

function init(args)
  for index = 1, tonumber(args[1]) do
    requests[index] = wrk.format(nil, nil, { Host = "r" .. (index - 1) .. ".default.localhost" })
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end
