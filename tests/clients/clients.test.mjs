// Generates a client in two languages from the OpenAPI description, type-checks a program with each, and runs it.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { ROOT, sandbox } from "../sandbox/rig.mjs";

const HERE = import.meta.dirname;
const PATH = [join(ROOT, "node_modules/.bin"), join(ROOT, "target/python/bin"), process.env.PATH].join(delimiter);
const EXPECTED = "paid 10.00 for basket 12\nunmatched: no_reference\nown: order.shipped\n";

mkdirSync(join(HERE, "generated"), { recursive: true });

/** Gives all that the program has printed. */
function run(program, args, env = {}) {
  const options = { cwd: HERE, env: { ...process.env, PATH, ...env }, encoding: "utf8" };
  const { status, stdout, stderr, error } = spawnSync(program, args, options);
  assert.equal(status, 0, `${program}: ${error ?? stdout + stderr}`);
  return stdout + stderr;
}

test("openapi-typescript narrows an event by its name", async (t) => {
  const shop = await sandbox(t);
  run("openapi-typescript", [`${shop.url}/openapi.json`, "--output", "generated/api.d.ts"]);
  run("tsc", ["--project", "."]);
  assert.equal(run("node", ["program.mjs", shop.url, shop.key]), EXPECTED);
});

test("openapi-python-client drops nothing, and reads the event feed", async (t) => {
  const shop = await sandbox(t);
  const flags = ["--meta", "none", "--overwrite", "--fail-on-warning", "--output-path", "generated/lumenhook_client"];
  run("openapi-python-client", ["generate", "--url", `${shop.url}/openapi.json`, ...flags]);
  const checks = ["--strict", "--follow-imports", "silent", "--cache-dir", join(ROOT, "target/mypy")];
  run("mypy", [...checks, "program.py"], { MYPYPATH: "generated" });
  assert.equal(run("python", ["program.py", shop.url, shop.key], { PYTHONPATH: "generated" }), EXPECTED);
});
