local requests, sent = {}, 0

function init()
  for n, pair in ipairs(given) do
    local headers = { ["Authorization"] = "Bearer " .. pair[1], ["Content-Type"] = "application/json" }
    requests[n] = wrk.format("POST", nil, headers, pair[2])
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(string.format("figures [%d,%d,%d,%d]", summary.requests, errors, latency:percentile(50), latency:percentile(99)))
end
