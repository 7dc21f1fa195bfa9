// Inputs for the tests, as `perf script` text and folded text.

export const MARKUP_NAMES = [
  "</script><script>console.error('ran')</script>",
  "<img src=x onerror=console.error('ran')>",
  "<!--größe::解析&amp",
];

const WRITE = ["respond", "write", "k:sys_write", "k:tcp_sendmsg"];
const WORKER = [
  [5, ["handle", "parse", "parse_value", "parse_list", "parse_value", "memcpy"]],
  [3, ["handle", "parse", "parse_value"]],
  [2, ["handle", "parse", "parse_value", "parse_value", "operator++"]],
  [4, ["handle", ...WRITE]],
  [2, ["handle", "respond", "memcpy"]],
  [1, ["handle"]],
];
const THREADS = [
  {
    name: "server",
    pid: 100,
    tid: 100,
    stacks: [
      [1, ["accept_loop", "k:sys_accept"]],
      [1, ["accept_loop", "log"]],
    ],
  },
  { name: "worker", pid: 100, tid: 101, stacks: WORKER },
  { name: "worker", pid: 100, tid: 102, stacks: WORKER },
  {
    name: "backup",
    pid: 200,
    tid: 200,
    stacks: [
      [3, ["compress", "memcpy"]],
      [1, WRITE],
    ],
  },
];

/** Ten seconds of two processes. The workers mostly collect garbage from `spike[0]` to `spike[1]` seconds. */
export function service({ seed = 1, spike = [4, 6], unevenPeriods = false } = {}) {
  const random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
  const samples = [];
  for (let tick = 0; tick < 1000; tick++) {
    THREADS.forEach((thread, index) => {
      const time = tick / 100 + index / 1000;
      if (tick > 0 && random() > (thread.tid === 101 ? 0.95 : 0.5)) return;
      const choices = thread.stacks.flatMap(([count, stack]) => Array(count).fill(stack));
      const collects = thread.name === "worker" && spike[0] <= time && time < spike[1] && random() < 0.8;
      const stack = collects ? ["handle", "collect_garbage", "mark"] : choices[Math.floor(random() * choices.length)];
      const period = unevenPeriods ? 1 + Math.floor(random() * 9000) : 10_000_000;
      samples.push(sampleText(thread, time, `${period} ${unevenPeriods ? "cycles" : "cpu-clock"}`, ["main", ...stack]));
    });
  }
  return samples.join("");
}

/** One busy thread, in which `timer` runs from 0.3 to 0.4 of each second. */
export function striped(seconds) {
  const stackAt = (tick) => [Math.floor((tick % 100) / 10) === 3 ? "timer" : "work"];
  const sample = (_, tick) =>
    sampleText({ name: "app", pid: 1, tid: 1 }, tick / 100, "10000000 cpu-clock", stackAt(tick));
  return Array.from({ length: seconds * 100 }, sample).join("");
}

export function sampleText({ name, pid, tid }, time, event, stack) {
  const frames = stack.toReversed().map((frame) => {
    const inKernel = frame.startsWith("k:");
    return inKernel ? `\tffffffff81000000 ${frame.slice(2)} ([kernel.kallsyms])\n` : `\t4010 ${frame} (/srv/app)\n`;
  });
  return `${name} ${pid}/${tid} ${(5000 + time).toFixed(6)}: ${event}:\n${frames.join("")}\n`;
}

export function folded(stacks) {
  return stacks.map(([stack, count]) => `${stack.join(";")} ${count}\n`).join("");
}
