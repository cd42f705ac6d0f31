// Types the commands of the tutorial and the guides into a shell, and compares what comes out with the page.
//
// Each `sh` block is run. A `json` or `text` block right after it is its answer, in which "…" stands for any text.
// An answer in JSON may leave fields out.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, readdir, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, PATIENCE_MS, ROOT } from "./rig.mjs";

const STEP = /^```sh\n(?<commands>.*?)^```\n(?:\n```(?<format>json|text)\n(?<answer>.*?)^```)?/gms;
/** Commands that only look. A person takes longer to type them than a webhook takes to come, so they may be repeated. */
const ONLY_LOOKS = /^(?!.* -[dX] )(api|curl|cat) .*\n$/;

async function stepsOf(page) {
  const markdown = await readFile(join(ROOT, "docs", page), "utf8");
  const steps = [...markdown.matchAll(STEP)].map((match) => match.groups);
  assert.notEqual(steps.length, 0, `${page} has no commands`);
  return steps;
}

function fitsText(shown, actual) {
  const pieces = shown.split("…").map((piece) => piece.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return new RegExp(`^${pieces.join(".*")}$`, "s").test(actual);
}

function fitsJson(shown, actual) {
  if (typeof shown === "string") return typeof actual === "string" && fitsText(shown, actual);
  if (shown === null || typeof shown !== "object") return shown === actual;
  if (Array.isArray(shown) && shown.length !== actual?.length) return false;
  return Object.entries(shown).every(([name, value]) => fitsJson(value, actual?.[name]));
}

function fits({ format, answer }, output) {
  if (format === "json") return fitsJson(JSON.parse(answer), JSON.parse(output));
  return !format || fitsText(answer.trim(), output.replaceAll("\r", "").trim());
}

async function twoFreePorts() {
  const servers = [createServer().listen(0, "127.0.0.1"), createServer().listen(0, "127.0.0.1")];
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** A shell that starts in the repository, and in which free ports stand in for 3000 and 4000. */
async function openTerminal(t) {
  const [sandboxPort, shopPort] = await twoFreePorts();
  const scratch = await mkdtemp(join(tmpdir(), "manual-"));
  const env = {
    ...process.env,
    PATH: dirname(BINARY) + delimiter + process.env.PATH,
    TMPDIR: scratch,
    LUMENHOOK_SANDBOX: `127.0.0.1:${sandboxPort}`,
    LUMENHOOK_URL: `http://127.0.0.1:${sandboxPort}`,
    PORT: shopPort,
  };
  const shell = spawn("bash", [], { cwd: ROOT, env, detached: true, stdio: ["pipe", "pipe", "inherit"] });
  t.after(async () => {
    process.kill(-shell.pid, "SIGKILL");
    await rm(scratch, { recursive: true, maxRetries: 3 });
  });
  const statuses = createInterface(shell.stdout)[Symbol.asyncIterator]();
  // The binary under test is already built, and building it again would replace it under the other tests.
  shell.stdin.write('set -o pipefail; trap "status=1" ERR; cargo() { [ "$*" = build ]; }\n');

  const localize = (text) => text?.replaceAll(":3000", `:${sandboxPort}`).replaceAll(":4000", `:${shopPort}`);
  const type = async (commands) => {
    const file = join(scratch, "output");
    shell.stdin.write(`status=0; {\n${localize(commands)}} </dev/null >'${file}'; echo $status\n`);
    const { value: status } = await statuses.next();
    const output = await readFile(file, "utf8");
    assert.equal(status, "0", `${commands}failed with:\n${output}`);
    return output.replaceAll(`:${sandboxPort}`, ":3000").replaceAll(`:${shopPort}`, ":4000");
  };
  return type;
}

async function follow(t, steps) {
  const type = await openTerminal(t);
  for (const step of steps) {
    const deadline = Date.now() + PATIENCE_MS;
    let output = await type(step.commands);
    while (!fits(step, output) && ONLY_LOOKS.test(step.commands) && Date.now() < deadline) {
      await sleep(200);
      output = await type(step.commands);
    }
    assert.ok(fits(step, output), `${step.commands}should give\n${step.answer}but gave\n${output}`);
  }
}

test("tutorial.md", async (t) => follow(t, await stepsOf("tutorial.md")));

for (const guide of await readdir(join(ROOT, "docs/guides"))) {
  if (guide === "README.md") continue;
  test(`guides/${guide}`, async (t) => {
    const setUp = await stepsOf("guides/README.md");
    await follow(t, [...setUp, ...(await stepsOf(`guides/${guide}`))]);
  });
}
