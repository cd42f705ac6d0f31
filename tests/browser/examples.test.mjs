import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, SECRET, sandbox, start, until } from "./rig.mjs";

for (const [program, file] of [
  ["node", "receiver.mjs"],
  ["python3", "receiver.py"],
]) {
  test(`${file} verifies, and ships each order once`, async (t) => {
    const cwd = await mkdtemp(join(tmpdir(), "receiver-"));
    const receiver = await start(t, program, [join(ROOT, "examples", file), "0"], {
      cwd,
      env: { ...process.env, WEBHOOK_SECRET: SECRET },
    });
    t.after(() => rm(cwd, { recursive: true }));
    const shop = await sandbox(t, "--forward-to", receiver.url);
    const ship = async (order) => {
      shop.command("pay", (await shop.api("payments", { amount: "2", reference_id: order })).id);
      await until(order, () => receiver.output().includes(`ship ${order}: 2.00 XLM`));
    };

    await ship("first");
    const [{ id }] = (await shop.api("deliveries")).deliveries;
    const again = await fetch(`${shop.url}/v1/deliveries/${id}/redeliver`, {
      method: "POST",
      headers: { Authorization: `Bearer ${shop.key}` },
    });
    const forged = await fetch(receiver.url, { method: "POST", body: (await shop.api(`deliveries/${id}`)).body });
    assert.deepEqual([again.status, forged.status], [200, 401]);
    await ship("second");
    assert.equal(receiver.output().match(/^ship /gm).length, 2);
  });
}
