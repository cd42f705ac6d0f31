import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, SECRET, sandbox, start, until } from "./rig.mjs";

const RECEIVERS = [
  { program: "node", file: "receiver.mjs" },
  { program: "python3", file: "receiver.py" },
];

for (const { program, file } of RECEIVERS) {
  test(`${file} verifies, and ships each order once`, async (t) => {
    const cwd = await mkdtemp(join(tmpdir(), "receiver-"));
    const env = { ...process.env, WEBHOOK_SECRET: SECRET };
    const receiver = await start(t, program, [join(ROOT, "examples", file), "0"], { cwd, env });
    t.after(() => rm(cwd, { recursive: true }));
    const shop = await sandbox(t, "--forward-to", receiver.url);
    const ship = async (order) => {
      const payment = await shop.api("payments", { amount: "2", reference_id: order });
      shop.command("pay", payment.id);
      await until(order, () => receiver.output().includes(`ship ${order}: 2.00 XLM`));
    };

    await ship("first");
    const { deliveries } = await shop.api("deliveries");
    const { id } = deliveries[0];
    const again = await fetch(`${shop.url}/v1/deliveries/${id}/redeliver`, {
      method: "POST",
      headers: { Authorization: `Bearer ${shop.key}` },
    });
    assert.equal(again.status, 200);

    const { body } = await shop.api(`deliveries/${id}`);
    const forged = await fetch(receiver.url, { method: "POST", body });
    assert.equal(forged.status, 401);

    await ship("second");
    assert.equal(receiver.output().match(/^ship /gm).length, 2);
  });
}
