function hashAll(count) {
  let hash = 0;
  for (let i = 0; i < count; i++) hash = (hash * 31 + i) | 0;
  return hash;
}

function route() {
  return hashAll(1e6) + 1;
}

while (process.cpuUsage().user < 600_000) route();
