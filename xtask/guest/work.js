// Keeps node busy for four seconds, in JavaScript that a builtin calls from a method.
"use strict";

function leaf(item) {
  for (let round = 0; round < 2000; round++) item = (item * 5 + 1) % 1013;
  return item;
}

const middle = (left, right) => leaf(left) - leaf(right);

class Worker {
  outer() {
    for (let round = 0; round < 20; round++) [5, 3, 1, 4, 2].sort(middle);
  }
}

for (const end = process.cpuUsage().user + 4e6; process.cpuUsage().user < end;) new Worker().outer();
