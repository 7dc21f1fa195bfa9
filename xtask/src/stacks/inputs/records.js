function roundTrip(count) {
  const records = Array.from({ length: count }, (_, id) => ({ id, name: `user${(id * 7919) % count}` }));
  const sorted = JSON.parse(JSON.stringify(records)).sort((a, b) => (a.name < b.name ? -1 : 1));
  return new Map(sorted.filter(({ name }) => /[0-4]$/.test(name)).map(({ id, name }) => [name.toUpperCase(), id]));
}

while (process.cpuUsage().user < 2_000_000) roundTrip(5000);
