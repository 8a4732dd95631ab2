// Prints "ready", and answers each line of standard input with "done" and a number.
//
//   churn N      allocates N thousand objects, and keeps the latest
//   gc           calls gc(), which needs --expose-gc
//   workers N    has N workers churn at once
//   block NAME   blocks the event loop in that function below, until the file in $RELEASE exists
//   busy MS      keeps the loop turning without a rest
//   idle MS      lets it wait
//   leak         fills the heap, a little at each turn
//   hoard N      keeps N thousand more objects
//   time N MS    makes N scavenges, MS apart, and gives their median length in ns
//   serve        starts an HTTP server, and gives its port; /report blocks, and /brief takes 4 ms of CPU time
//
// With --slow-start, it is blocked in the main script first.
'use strict';

const childProcess = require('child_process');
const crypto = require('crypto');
const fs = require('fs');
const http = require('http');
const readline = require('readline');
const { Worker, isMainThread } = require('worker_threads');

const recent = new Array(100000).fill(null);
const hoard = [];
const isHeld = () => !fs.existsSync(process.env.RELEASE);
const turn = () => new Promise(setImmediate);
let sink = 0;

function churn(thousands) {
  for (let n = 0; n < thousands * 1000; n++) {
    recent[n % recent.length] = { n, values: new Array(16).fill(n) };
  }
}

function keep(count) {
  hoard.push(Array.from({ length: count }, (_, n) => ({ n, next: [n] })));
}

function hotLoop() {
  do for (let i = 0; i < 3e7; i++) sink = (sink * 31 + i) | 0; while (isHeld());
}

function parseOrders() {
  const text = `[${'1234.5678e-3,'.repeat(2e6)}0]`;
  do sink += JSON.parse(text).length; while (isHeld());
}

function checkAddress() {
  do sink += /^(a+)+$/.test(`${'a'.repeat(23)}!`); while (isHeld());
}

function runTool() {
  childProcess.execFileSync('sh', ['-c', 'until [ -e "$RELEASE" ]; do sleep 0.05; done']);
}

function hashPassword() {
  do crypto.pbkdf2Sync('password', 'salt', 200000, 32, 'sha256'); while (isHeld());
}

function setTimers() {
  do {
    clearTimeout(setTimeout(() => {}, 1000 + (sink & 0xff)));
    for (let i = 0; i < 1e7; i++) sink = (sink * 31 + i) | 0;
  } while (isHeld());
}

async function spinPromises() {
  for (let n = 1; n % 1e6 || isHeld(); n++) await sink;
}

function descend(depth = 300) {
  return depth ? descend(depth - 1) + 1 : JSON.stringify({ toJSON: hotLoop });
}

class Invoice {
  größe() {
    do for (let i = 0; i < 3e7; i++) sink = (sink * 31 + i) | 0; while (isHeld());
  }
}

const { größe } = new Invoice();
const blocks = { hotLoop, parseOrders, checkAddress, runTool, hashPassword, setTimers, größe,
  spinPromises, descend };

function collectNow() {
  global.gc();
}

function compute(us) {
  const used = () => process.cpuUsage().user + process.cpuUsage().system;
  for (const until = used() + us; used() < until;) sink++;
}

function handle(request, response) {
  if (request.url === '/report') hotLoop();
  if (request.url === '/brief') compute(4000);
  const items = Array.from({ length: 50 }, (_, id) => ({ id, name: `item ${id}`, price: id * 1.25 }));
  response.setHeader('Content-Type', 'application/json');
  response.end(JSON.stringify(items));
}

const commands = {
  churn,
  gc: collectNow,
  async block(name) {
    await blocks[name]();
  },
  idle: (ms) => new Promise((resolve) => { setTimeout(resolve, Number(ms)); }),
  hoard: (thousands) => keep(thousands * 1000),
  async workers(count) {
    const run = () => new Promise((resolve) => { new Worker(__filename).on('exit', resolve); });
    await Promise.all(Array.from({ length: count }, run));
  },
  async busy(ms) {
    for (const until = Date.now() + Number(ms); Date.now() < until;) await turn();
  },
  async time(count, gapMs) {
    const lengths = [];
    while (lengths.length < count) {
      await commands.idle(gapMs);
      const began = process.hrtime.bigint();
      global.gc({ type: 'minor' });
      lengths.push(Number(process.hrtime.bigint() - began));
    }
    return lengths.sort((a, b) => a - b)[count >> 1];
  },
  async leak() {
    for (;;) {
      keep(3000);
      await commands.idle(5);
    }
  },
  serve: () => new Promise((resolve) => {
    const server = http.createServer(handle).listen(0, '127.0.0.1', () => resolve(server.address().port));
  }),
};

async function main() {
  fs.writeSync(1, 'ready\n');
  if (process.argv.includes('--slow-start')) hotLoop();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, ...values] = line.split(' ');
    await turn();
    fs.writeSync(1, `done ${await commands[name](...values) || 0}\n`);
  }
  process.exit(0);
}

if (isMainThread) main();
else churn(600);
