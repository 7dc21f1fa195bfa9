// Programs whose stacks are known. The first argument picks one, and the second says for how many seconds it runs.
"use strict";
const vm = require("node:vm");
const zlib = require("node:zlib");
const { Worker, isMainThread } = require("node:worker_threads");

const SECONDS = Number(process.argv[3] ?? 0.6);

function spin(rounds) {
  let total = 1;
  for (let round = 0; round < rounds; round++) total = (total * 5) % 1013; // The hot line
  return total;
}

// By the time on a CPU, so that a busy machine gives as many samples.
function repeat(step, seconds = SECONDS) {
  for (const end = process.cpuUsage().user + 1e6 * seconds; process.cpuUsage().user < end;) step();
}

class Handler {
  constructor() {
    this.total = spin(40000);
  }

  pack(noise) {
    return zlib.deflateSync(noise, { level: 9 });
  }

  rank() {
    return [3, 1, 2].sort((left, right) => spin(10000) * (left - right)); // The line of an arrow
  }

  match(text) {
    return /(a|b){40}c/.test(text);
  }
}

const legacy = {};
legacy.größe_漢 = function () {
  return spin(40000);
};

function* produce() {
  yield spin(40000);
}

function mixed() {
  const [noise, text] = [require("node:crypto").randomBytes(1 << 14), "ab".repeat(1000)];
  repeat(function request() {
    const handler = new Handler();
    handler.pack(noise);
    handler.rank();
    handler.match(text);
    legacy.größe_漢();
    produce().next();
  });
}

function inner(rounds) {
  return spin(rounds) + 1; // The line of the inner call
}

function outer() {
  let total = 0;
  for (let call = 0; call < 1000; call++) total += inner(100); // The line of the outer call
  return total;
}

function tiers() {
  repeat(outer);
}

async function resumed() {
  await new Promise(setImmediate);
  repeat(() => spin(100000));
}

async function awaiting() {
  await new Promise(setImmediate);
  for (const end = process.cpuUsage().user + 1e6 * SECONDS; process.cpuUsage().user < end;) {
    for (let round = 0; round < 1000; round++) await round;
  }
}

function descend(depth) {
  return depth === 0 ? repeat(() => spin(100000)) : descend(depth - 1) + 1;
}

// The collector moves and frees these functions all the time. Those of one round have one tag, in a file of that name.
function churn() {
  const kept = new Array(5000).fill(null);
  let round = 0;
  repeat(() => {
    const tag = `${isMainThread ? "main" : "worker"}_${round++}`;
    const source = `(kept) => {
      function leaf_${tag}(at) { for (let i = 0; i < 50; i++) kept[(at * 50 + i) % 5000] = [i, at]; }
      return function made_${tag}() { for (let at = 0; at < 200; at++) leaf_${tag}(at); };
    }`;
    repeat(vm.runInThisContext(source, { filename: `/made/up/${tag}.js` })(kept), 0.01);
    if (round % 8 === 0) globalThis.gc();
  });
}

function churnOnTwoThreads() {
  if (isMainThread) new Worker(__filename, { argv: process.argv.slice(2) });
  churn();
}

// It counts its argument down to 0.
const COUNT_DOWN =
  "0061736d0100000001050160017f000302010007070103" + "72756e00000a10010e0003402000" + "41016b22000d000b0b";

function assembly() {
  const { run } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(COUNT_DOWN, "hex"))).exports;
  repeat(() => run(1000000));
}

async function secret() {
  const { hidden } =
    await import("data:text/javascript,/* SECRET */ export function hidden(f) { return f(100000) + 1 }");
  repeat(() => hidden(spin));
}

function nap() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000 * SECONDS); // The line that waits
}

// The work is done by a thread that runs no JavaScript.
function helpers() {
  tiers();
  require("node:crypto").pbkdf2("", "", 500000, 32, "sha512", () => {});
}

const deep = () => descend(600);
({ mixed, tiers, resumed, awaiting, deep, churnOnTwoThreads, assembly, secret, nap, helpers })[process.argv[2]]();
